// The close of an epoch: history and early stopping.
#include "train/trainer.h"

#include <math.h>

double wt_trainable_bytes(wt_parameter *const *parameters, int count) {
  double bytes = 0;
  for (int i = 0; i < count; i++) {
    bytes += wt_parameter_is_trainable(parameters[i]) ? (double)wt_parameter_bytes(parameters[i]) : 0;
  }
  return bytes;
}

static void copy_best(wt_trainer *trainer, bool back_to_store) {
  const wt_backend *backend = trainer->backend;
  size_t offset = 0;
  for (int i = 0; trainer->best_weights && i < trainer->store->count; i++) {
    const wt_parameter *parameter = trainer->store->parameters[i];
    if (!wt_parameter_is_trainable(parameter)) {
      continue;
    }
    const size_t bytes = wt_parameter_bytes(parameter);
    if (back_to_store) {
      backend->copy(backend, parameter->memory, 0, trainer->best_weights, offset, bytes);
    } else {
      backend->copy(backend, trainer->best_weights, offset, parameter->memory, 0, bytes);
    }
    offset += bytes;
  }
}

// Less is better.
static double score_of(const wt_epoch *epoch, const wt_early_stopping *rule) {
  const wt_metrics *metrics = rule->on_validation ? &epoch->validation : &epoch->training;
  return rule->watched == WT_WATCH_ACCURACY ? -metrics->accuracy : metrics->loss;
}

static bool improves(const wt_trainer *trainer, const wt_epoch *epoch) {
  const wt_early_stopping *rule = &trainer->options.early_stopping;
  return score_of(epoch, rule) < trainer->progress.best - rule->min_delta;
}

static void watch(wt_trainer *trainer, const wt_epoch *epoch) {
  const wt_early_stopping *rule = &trainer->options.early_stopping;
  wt_progress *progress = &trainer->progress;
  if (improves(trainer, epoch)) {
    progress->best = score_of(epoch, rule);
    progress->epochs_since_best = 0;
    copy_best(trainer, false);
  } else if (++progress->epochs_since_best >= rule->patience) {
    progress->stopped_early = 1;
  }
}

bool wt_trainer_close_epoch(wt_trainer *trainer, wt_status *status) {
  wt_progress *progress = &trainer->progress;
  const int index = (int)progress->epochs;
  if (!wt_reserve((void *)&trainer->history, &trainer->history_capacity, index + 1, sizeof(wt_epoch), status)) {
    return false;
  }
  wt_epoch *epoch = &trainer->history[index];
  epoch->training = wt_tally_metrics(&progress->tally);
  epoch->validation = trainer->validator ? *wt_evaluator_metrics(trainer->validator) : (wt_metrics){NAN, NAN};

  if (progress->position < trainer->epoch_samples) {
    trainer->reported_last_part = true;
    return true;
  }
  if (trainer->options.early_stopping.watched != WT_WATCH_NOTHING) {
    watch(trainer, epoch);
  }
  progress->epochs++;
  progress->position = 0;
  progress->tally = (wt_tally){0};
  return true;
}

void wt_trainer_restore_best(wt_trainer *trainer) {
  const wt_progress *progress = &trainer->progress;
  const bool last_part_is_best =
      trainer->reported_last_part && improves(trainer, &trainer->history[(int)progress->epochs]);
  if (isfinite(progress->best) && !last_part_is_best) {
    copy_best(trainer, true);
  }
}

const wt_epoch *wt_trainer_history(const wt_trainer *trainer) {
  return trainer->history;
}
