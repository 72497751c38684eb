// A trainer whose samples come through a queue: when it must wait, and what a close makes of the run.
#include "train/queue.h"
#include "train/trainer.h"

#include <math.h>

// A close takes effect at the step that runs out of samples, and not when it is made. So the steps before that one, and
// their learning rates, do not depend on how far ahead the samples were.
static void cut_short(wt_trainer *trainer) {
  const wt_queue *queue = trainer->options.queue;
  const wt_progress *progress = &trainer->progress;
  const double step_samples = wt_trainer_full_step(trainer);
  double steps = INFINITY;
  if (wt_queue_is_endless(queue)) {
    steps = progress->step + (queue->pushed > progress->position ? 1 : 0);
  } else {
    trainer->member_count = (int)queue->pushed;
    trainer->epoch_samples = queue->pushed;
    steps = queue->options.epochs > 0 ? queue->options.epochs * ceil(queue->pushed / step_samples) : steps;
  }
  trainer->options.total_steps = (int)fmin(trainer->options.total_steps, steps);
}

bool wt_stream_has_step(wt_trainer *trainer) {
  const wt_queue *queue = trainer->options.queue;
  const wt_progress *progress = &trainer->progress;
  const double next = progress->epochs > 0 ? INFINITY : progress->position + wt_trainer_full_step(trainer);
  if (queue->pushed >= fmin(next, trainer->epoch_samples)) {
    return true;
  }
  if (queue->is_closed) {
    cut_short(trainer);
  }
  return queue->is_closed;
}

static int validation_count(const wt_queue *queue) {
  return queue->options.valid_samples > 0 ? (int)fmax(0, queue->pushed - queue->options.train_samples) : 0;
}

bool wt_stream_has_validation(wt_trainer *trainer) {
  const wt_queue *queue = trainer->options.queue;
  const int count = validation_count(queue);
  if (count < queue->options.valid_samples && !queue->is_closed) {
    return false;
  }
  if (trainer->validator) {
    wt_evaluator_select(trainer->validator, trainer->members + queue->options.train_samples, count);
  }
  if (count == 0) {
    trainer->options.early_stopping.on_validation = false;
  }
  return true;
}

void wt_stream_take_step(wt_trainer *trainer) {
  const wt_queue *queue = trainer->options.queue;
  const double position = trainer->progress.position;
  const double left = fmin(queue->pushed, trainer->epoch_samples) - position;
  trainer->step_samples = (int)fmin(wt_trainer_full_step(trainer), left);
  if (!wt_queue_is_endless(queue)) {
    trainer->step_indices = trainer->members + (int)position;
    return;
  }
  for (int i = 0; i < trainer->step_samples; i++) {
    trainer->order[i] = wt_queue_slot(queue, position + i);
  }
  trainer->step_indices = trainer->order;
}

void wt_stream_report(const wt_trainer *trainer, wt_report *report) {
  const wt_queue *queue = trainer->options.queue;
  const wt_progress *progress = &trainer->progress;
  const double validated = trainer->reported_last_part ? validation_count(queue) : 0;
  report->pushed = queue->pushed;
  report->used = progress->epochs > 0 ? queue->pushed : progress->position + validated;
  report->is_closed = queue->is_closed;
}

bool wt_stream_load(wt_trainer *trainer, const wt_progress *progress, const wt_file *file) {
  wt_queue *queue = trainer->options.queue;
  if (!wt_queue_load(queue, file)) {
    return false;
  }
  const bool has_all = queue->is_closed || queue->pushed == queue->slots;
  const bool agrees = wt_queue_is_endless(queue)
                          ? progress->position == queue->released && progress->epochs == 0
                          : progress->position <= queue->pushed && (progress->epochs == 0 || has_all);
  if (!agrees) {
    wt_queue_empty(queue);
  }
  return agrees;
}
