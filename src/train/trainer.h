// The training loop, as a machine that can stop between any two tiles.
#pragma once

#include "train/evaluator.h"
#include "train/optimizer.h"

// All that a run remembers besides tensors. It changes only in an update or at the close of an epoch, so it is fit to
// save at any time. Checkpoints hold it as it is, which is why every field is a double and their order is fixed.
typedef struct {
  double seed;
  double first_update; // the model's lifetime count of updates when the run began
  double step;
  double epochs;   // that are finished
  double position; // samples of this epoch that have been trained on
  wt_tally tally;  // of those
  double best;     // what early stopping watches, negated if more is better; infinite before the first epoch
  double epochs_since_best;
  double stopped_early;
} wt_progress;

typedef enum {
  WT_STAGE_CHOOSE,
  WT_STAGE_BATCH,
  WT_STAGE_ACCUMULATE,
  WT_STAGE_MEASURE,
  WT_STAGE_UPDATE,
  WT_STAGE_VALIDATE,
  WT_STAGE_CLOSE_EPOCH,
} wt_stage;

// The core's files in a checkpoint.
typedef enum {
  WT_FILE_PROGRESS,
  WT_FILE_WEIGHTS,
  WT_FILE_OPTIMIZER,
  WT_FILE_BEST,
  WT_CORE_FILES
} wt_core_file;

typedef struct {
  wt_trainer *trainer;
  wt_core_file file;
} wt_core_hook;

struct wt_trainer {
  wt_program *program;
  wt_optimizer *optimizer;
  wt_store *store;
  const wt_samples *samples;
  const wt_executor *executor;
  wt_train_options options;
  wt_evaluator *validator;

  wt_progress progress;
  wt_epoch *history;
  int history_capacity;
  bool reported_last_part; // an epoch that the last step cut short is reported, but is not part of the progress
  char *best_weights;

  int *members; // the samples that are trained on
  int member_count;
  int *order; // the members, as `ordered_epoch` takes them
  double ordered_epoch;

  // The step under way
  wt_stage stage;
  int step_samples;
  int step_done;
  double step_divisor;
  wt_tally step_tally;
  wt_batch_run batch;
  wt_job job;
  float *gradient_sums;

  wt_report report;
  wt_checkpoint_manager *manager;
  wt_core_hook hooks[WT_CORE_FILES];
};

// Splits the samples into members and those held out for validation.
bool wt_trainer_split(wt_trainer *trainer, wt_program *validation_program, wt_executor *executor, wt_status *status);
void wt_trainer_order_epoch(wt_trainer *trainer);

// Adds the epoch to the history, and sees whether it is time to stop early.
bool wt_trainer_close_epoch(wt_trainer *trainer, wt_status *status);
// The bytes of all that training changes in the store: trainable weights, and state.
double wt_trainer_weight_bytes(const wt_trainer *trainer);

void wt_trainer_detach(wt_trainer *trainer);
