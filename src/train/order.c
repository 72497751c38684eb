// Which samples a run trains on, and in what order.
#include "base/random.h"
#include "train/hold_out.h"
#include "train/queue.h"
#include "train/trainer.h"

#include <math.h>
#include <string.h>

// Sequences are sorted within windows of this many batches: enough to leave little padding, while the company that a
// sample keeps still changes from epoch to epoch.
enum {
  BUCKET_BATCHES = 32
};

bool wt_trainer_split(wt_trainer *trainer, wt_program *validation_program, wt_executor *executor, wt_status *status) {
  const wt_train_options *options = &trainer->options;
  const int count = wt_samples_count(trainer->samples);
  const int share = options->queue ? options->queue->options.valid_samples : options->held_out;
  int held_out = options->validation ? 0 : share;
  if (held_out >= count) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "No samples are left to train on.");
  }
  trainer->members = wt_samples_indices(trainer->samples, status);
  trainer->order = wt_samples_indices(trainer->samples, status);
  if (!trainer->members || !trainer->order) {
    return false;
  }
  if (held_out > 0 && !options->queue) {
    held_out = wt_hold_out(trainer->members, trainer->samples, options, status);
    if (held_out == 0) {
      return false;
    }
  }
  trainer->member_count = count - held_out;
  trainer->epoch_samples = wt_queue_is_endless(options->queue) ? INFINITY : (double)trainer->member_count;
  if (!options->validation && held_out == 0) {
    return true;
  }
  const wt_samples *samples = options->validation ? options->validation : trainer->samples;
  trainer->validator = wt_evaluator_create(validation_program, trainer->store, samples, options->batch_size,
                                           options->per_weight, executor, status);
  if (trainer->validator && held_out > 0) {
    wt_evaluator_select(trainer->validator, trainer->members + trainer->member_count, held_out);
  }
  return trainer->validator != NULL;
}

double wt_order_bytes(int samples, int validation_samples) {
  return (2.0 * samples + validation_samples) * sizeof(int);
}

static void bucket_by_length(wt_trainer *trainer, uint64_t key) {
  const int count = trainer->member_count;
  const int batch_size = wt_min(trainer->options.batch_size, count);
  const int window = batch_size > count / BUCKET_BATCHES ? count : batch_size * BUCKET_BATCHES;
  bool sorted = false;
  for (int first = 0; first < count; first += window) {
    sorted |= wt_samples_sort(trainer->samples, trainer->program->plan.graph, trainer->order + first,
                              wt_min(window, count - first));
  }
  if (sorted) {
    wt_random_shuffle(trainer->order, count / batch_size, batch_size, key);
  }
}

static void order_epoch(wt_trainer *trainer) {
  const wt_progress *progress = &trainer->progress;
  if (trainer->ordered_epoch == progress->epochs) {
    return;
  }
  trainer->ordered_epoch = progress->epochs;
  memcpy(trainer->order, trainer->members, trainer->member_count * sizeof(int));
  if (trainer->options.shuffle) {
    const uint64_t run_key = wt_store_key(trainer->store, WT_STREAM_SHUFFLE, progress->first_update);
    const uint64_t key = wt_random(run_key, (uint64_t)progress->epochs);
    wt_random_shuffle(trainer->order, trainer->member_count, 1, key);
    bucket_by_length(trainer, ~key);
  }
}

void wt_trainer_take_step(wt_trainer *trainer) {
  if (trainer->options.queue && trainer->progress.epochs == 0) {
    wt_stream_take_step(trainer);
    return;
  }
  const int position = (int)trainer->progress.position;
  order_epoch(trainer);
  trainer->step_samples = (int)fmin(wt_trainer_full_step(trainer), trainer->member_count - position);
  trainer->step_indices = trainer->order + position;
}
