// Scaling by the batch's range: each tile finds its own bounds, and one joins them.
#include "backend/cpu/op.h"

#include <math.h>

typedef struct {
  float lowest;
  float highest;
} bounds;

// What is saved, in the form in which replicas combine it.
enum {
  HIGHEST,
  NEGATED_LOWEST,
  EXTREMES
};

static wt_partials extremes(const wt_cpu_call *call) {
  return (wt_partials){call->saved, EXTREMES, true};
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  needs->saved_bytes = EXTREMES * sizeof(double);
  needs->forward_work_bytes = (double)wt_output_tiles(call) * sizeof(bounds);
}

static bounds widen(bounds known, bounds other) {
  return (bounds){other.lowest < known.lowest ? other.lowest : known.lowest,
                  other.highest > known.highest ? other.highest : known.highest};
}

static void measure(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  const float *in = wt_in(call, 0) + run.first;
  bounds found = {INFINITY, -INFINITY};
  for (int i = 0; i < run.count; i++) {
    found = widen(found, (bounds){in[i], in[i]});
  }
  ((bounds *)call->work)[tile] = found;
}

static void join(const wt_cpu_call *call, int tile, float *scratch) {
  const bounds *parts = call->work;
  bounds all = parts[0];
  for (int part = wt_output_tiles(call) - 1; part > 0; part--) {
    all = widen(all, parts[part]);
  }
  extremes(call).values[HIGHEST] = all.highest;
  extremes(call).values[NEGATED_LOWEST] = -all.lowest;
}

static void apply(const wt_cpu_call *call, int tile, float *scratch) {
  const bounds all = {(float)-extremes(call).values[NEGATED_LOWEST], (float)extremes(call).values[HIGHEST]};
  const float span = all.highest > all.lowest ? all.highest - all.lowest : 1;
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  const float *in = wt_in(call, 0) + run.first;
  float *out = (float *)call->out.data + run.first;
  for (int i = 0; i < run.count; i++) {
    out[i] = (in[i] - all.lowest) / span;
  }
}

const wt_cpu_op WT_CPU_BATCH_RANGE = {
    .rules = &WT_BATCH_RANGE_RULES,
    .in_place = WT_INPUT(0),
    .schedule = schedule,
    .forward = {{wt_output_tiles, measure}, {wt_one_tile, join, extremes}, {wt_output_tiles, apply}},
};
