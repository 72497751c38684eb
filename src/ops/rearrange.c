// Permute and slice: each output value is one input value, found by strides.
#include "kernels_simd/vector.h"
#include "ops/families.h"
#include "ops/walk.h"

#include <math.h>

// Tensor 0 of the walk is the output, and tensor 1 the input from `start` on.
typedef struct {
  wt_walk walk;
  int start;
} plan;

static const plan *plan_of(const wt_call *call) {
  return (const plan *)call->plan;
}

// `source_axes` gives the input's axis for each of the output's.
static void plan_walk(wt_call *call, const int *source_axes, int start) {
  const wt_shape *in = &call->in[0].shape;
  plan *moves = (plan *)call->plan;
  moves->start = start;
  moves->walk = wt_walk_over(&call->out.shape);
  moves->walk.strides[1][0] = wt_sample_size(in);
  for (int axis = 0; axis < in->rank; axis++) {
    moves->walk.strides[1][axis + 1] = wt_shape_span(in, source_axes[axis] + 1, in->rank);
  }
  wt_walk_simplify(&moves->walk);
  call->out.dtype = call->in[0].dtype;
}

static bool permute_shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[0].shape;
  int axes[WT_MAX_RANK] = {0};
  if (!wt_read_integers(call, "axes", axes, in->rank, 0, status)) {
    return false;
  }
  unsigned seen = 0;
  call->out.shape = *in;
  for (int axis = 0; axis < in->rank; axis++) {
    if (axes[axis] >= in->rank || (seen & (1U << axes[axis]))) {
      return wt_reject(call, status, "must name each axis of %s once", wt_shape_describe(in).text);
    }
    seen |= 1U << axes[axis];
    call->out.shape.dims[axis] = in->dims[axes[axis]];
  }
  plan_walk(call, axes, 0);
  return true;
}

// Along `axis`, from `start` up to `end`. As in Array.prototype.slice, both may count from the end.
static bool slice_shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[0].shape;
  int axis = 0;
  if (!wt_read_axis(call, wt_attribute_or(call, "axis", -1), &axis, status)) {
    return false;
  }
  const double size = in->dims[axis];
  const double given_start = floor(wt_attribute_or(call, "start", 0));
  const double given_end = floor(wt_attribute_or(call, "end", size));
  const double start = given_start < 0 ? given_start + size : given_start;
  const double end = given_end < 0 ? given_end + size : given_end;
  if (!(start >= 0 && start < end && end <= size)) {
    return wt_reject(call, status, "cannot take %g to %g from an axis of size %g", given_start, given_end, size);
  }
  call->out.shape = *in;
  call->out.shape.dims[axis] = (int)(end - start);
  plan_walk(call, (const int[WT_MAX_RANK]){0, 1, 2, 3, 4, 5}, (int)start * wt_shape_span(in, axis + 1, in->rank));
  return true;
}

static int move_tiles(const wt_call *call) {
  return wt_walk_tiles(&plan_of(call)->walk);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const plan *moves = plan_of(call);
  wt_range left = wt_walk_tile(&moves->walk, tile);
  wt_run run;
  while (wt_walk_next(&moves->walk, &left, &run)) {
    const float *in = wt_in(call, 0) + moves->start + run.offsets[1];
    wt_copy_strided((float *)call->out.data + run.offsets[0], 1, in, run.steps[1], run.count);
  }
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const plan *moves = plan_of(call);
  wt_range left = wt_walk_tile(&moves->walk, tile);
  wt_run run;
  while (wt_walk_next(&moves->walk, &left, &run)) {
    float *d_in = call->d_in[0] + moves->start + run.offsets[1];
    wt_copy_strided(d_in, run.steps[1], call->d_out + run.offsets[0], 1, run.count);
  }
}

static int clear_tiles(const wt_call *call) {
  return wt_element_tiles(&call->in[0].shape);
}

static void clear(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->in[0].shape, tile);
  wt_fill_rows(call->d_in[0] + run.first, 1, 0, NULL, run.count);
}

const wt_rules WT_PERMUTE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .int_inputs = WT_INPUT(0),
    .shape = permute_shape,
    .forward = {{move_tiles, forward}},
    .backward = {{move_tiles, backward}},
};

const wt_rules WT_SLICE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .int_inputs = WT_INPUT(0),
    .shape = slice_shape,
    .forward = {{move_tiles, forward}},
    .backward = {{clear_tiles, clear}, {move_tiles, backward}},
};
