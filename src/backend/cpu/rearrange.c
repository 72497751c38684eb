// Permute and slice, as strided copies.
#include "backend/cpu/op.h"
#include "backend/cpu/walk.h"
#include "kernels_simd/vector.h"

// Tensor 0 of the walk is the output, and tensor 1 the input from the first element that is taken.
static const wt_walk *walk_of(const wt_cpu_call *call) {
  return (const wt_walk *)call->schedule->plan;
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const wt_shape *in = &call->in[0].shape;
  const int *source_axes = call->node->settings.rearrangement.source_axes;
  wt_walk *walk = (wt_walk *)needs->plan;
  *walk = wt_walk_over(&call->out.shape);
  walk->strides[1][0] = wt_sample_size(in);
  for (int axis = 0; axis < in->rank; axis++) {
    walk->strides[1][axis + 1] = wt_shape_span(in, source_axes[axis] + 1, in->rank);
  }
  wt_walk_simplify(walk);
}

static int move_tiles(const wt_cpu_call *call) {
  return wt_walk_tiles(walk_of(call));
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run = {0};
  while (wt_walk_next(walk_of(call), &left, &run)) {
    const float *in = wt_in(call, 0) + call->node->settings.rearrangement.start + run.offsets[1];
    wt_copy_strided((float *)call->out.data + run.offsets[0], 1, in, run.steps[1], run.count);
  }
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run = {0};
  while (wt_walk_next(walk_of(call), &left, &run)) {
    float *d_in = call->d_in[0] + call->node->settings.rearrangement.start + run.offsets[1];
    wt_copy_strided(d_in, run.steps[1], call->d_out + run.offsets[0], 1, run.count);
  }
}

static int clear_tiles(const wt_cpu_call *call) {
  return wt_element_tiles(&call->in[0].shape);
}

static void clear(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->in[0].shape, tile);
  wt_fill_rows(call->d_in[0] + run.first, 1, 0, NULL, run.count);
}

const wt_cpu_op WT_CPU_PERMUTE = {
    .rules = &WT_PERMUTE_RULES,
    .schedule = schedule,
    .forward = {{move_tiles, forward}},
    .backward = {{move_tiles, backward}},
};

const wt_cpu_op WT_CPU_SLICE = {
    .rules = &WT_SLICE_RULES,
    .schedule = schedule,
    .forward = {{move_tiles, forward}},
    .backward = {{clear_tiles, clear}, {move_tiles, backward}},
};
