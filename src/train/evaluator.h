// Runs a program over samples without training it.
#pragma once

#include "train/batch.h"

struct wt_evaluator {
  wt_program *program;
  const wt_store *store;
  const wt_samples *samples;
  const wt_executor *executor;
  int batch_size;
  bool per_weight;
  int *order;
  int count;
  int rank;
  int peers; // the other replicas, each of which takes a batch in its turn

  int position;
  bool is_running;
  wt_batch_run batch;
  wt_tally tally;
  wt_metrics metrics;
};

// Narrows the evaluator to some of the samples.
void wt_evaluator_select(wt_evaluator *evaluator, const int *indices, int count);
// Leaves all but every `size`th batch to other replicas.
void wt_evaluator_take_share(wt_evaluator *evaluator, int rank, int size);
void wt_evaluator_rewind(wt_evaluator *evaluator);
