// The optimizer's work on a step's gradients: adding them up over batches, measuring them, and the update.
#pragma once

#include "graph/program.h"

// A tile's worth of one parameter.
typedef struct {
  wt_parameter *parameter;
  int first;
  int count;
  size_t offset;         // among all the trainable values
  const float *gradient; // NULL if the loss does not depend on the parameter
  float squares;
} wt_segment;

struct wt_optimizer {
  wt_store *store;
  wt_optimizer_type type;
  wt_optimizer_options options;
  double updates;
  wt_segment *segments;
  int segment_count;
  size_t values;
  float *moments[2]; // `values` each, or NULL where the optimizer has none
  // Zeroes new moments. It is a job because touching that much fresh memory takes longer than a cancel should.
  wt_job clearing;

  // What the current job works with.
  float *sums; // of the gradients of several batches
  bool starts_sums;
  double learning_rate; // of the update under way
  double gradient_scale;
};

// Points the segments at the gradients of the batch that the program has just run.
void wt_optimizer_take_gradients(wt_optimizer *optimizer, const wt_program *program);
// A job that adds those to `sums`, or starts them, and points the segments there instead.
wt_job wt_optimizer_accumulate(wt_optimizer *optimizer, float *sums, bool starts_sums);
// A job after which `wt_optimizer_norm` is known.
wt_job wt_optimizer_measure(wt_optimizer *optimizer);
double wt_optimizer_norm(const wt_optimizer *optimizer);
// A job that must be finished once it is made.
wt_job wt_optimizer_update(wt_optimizer *optimizer, double learning_rate, double gradient_scale);

// The share of the learning rate for the update that follows `step` others.
double wt_schedule_factor(const wt_schedule *schedule, int step, int total_steps);
