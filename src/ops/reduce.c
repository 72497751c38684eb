// Sum and mean over the sample's `axes`, or over all of them. With `keep` those axes stay, with size 1.
#include "kernels_simd/elementwise.h"
#include "ops/families.h"
#include "ops/summation.h"
#include "ops/walk.h"

typedef struct {
  wt_shape kept; // the output's shape with its summed axes still there
  float factor;
  wt_walk spread; // the input's gradient, and the output's broadcast to it
} plan;

static const plan *plan_of(const wt_call *call) {
  return (const plan *)call->plan;
}

static wt_summation summation_of(const wt_call *call) {
  const plan *reduce = plan_of(call);
  return (wt_summation){call->out.data, wt_in(call, 0), &call->in[0].shape, reduce->kept, reduce->factor, call->work};
}

static bool read_axes(const wt_call *call, unsigned *summed, wt_status *status) {
  const wt_attribute *axes = wt_attribute_find(call, "axes");
  *summed = axes ? 0 : ~0U;
  for (int i = 0; axes && i < axes->count; i++) {
    int axis = 0;
    if (!wt_read_axis(call, axes->values[i], &axis, status)) {
      return false;
    }
    *summed |= 1U << axis;
  }
  return true;
}

static bool shape(wt_call *call, wt_status *status) {
  unsigned summed = 0;
  if (!read_axes(call, &summed, status)) {
    return false;
  }
  const wt_shape *in = &call->in[0].shape;
  const bool keep = wt_attribute_or(call, "keep", 0) != 0;
  plan *reduce = (plan *)call->plan;
  reduce->kept = *in;
  call->out.shape.batch = in->batch;
  for (int axis = 0; axis < in->rank; axis++) {
    const bool is_summed = summed & (1U << axis);
    reduce->kept.dims[axis] = is_summed ? 1 : in->dims[axis];
    if (keep || !is_summed) {
      call->out.shape.dims[call->out.shape.rank++] = reduce->kept.dims[axis];
    }
  }
  const int terms = wt_elements(in) / wt_elements(&reduce->kept);
  reduce->factor = call->op->variant == WT_REDUCE_MEAN ? 1 / (float)terms : 1;
  reduce->spread = wt_walk_over(in);
  wt_walk_place(&reduce->spread, 1, &reduce->kept);
  wt_walk_simplify(&reduce->spread);

  const wt_summation sum = summation_of(call);
  call->is_view = terms == 1;
  call->forward_work_bytes = wt_summation_work_bytes(&sum);
  return true;
}

static int sum_tiles(const wt_call *call) {
  const wt_summation sum = summation_of(call);
  return wt_summation_tiles(&sum);
}

static void sum_parts(const wt_call *call, int tile, float *scratch) {
  const wt_summation sum = summation_of(call);
  wt_summation_run(&sum, tile);
}

static int merge_tiles(const wt_call *call) {
  const wt_summation sum = summation_of(call);
  return wt_summation_merge_tiles(&sum);
}

static void merge(const wt_call *call, int tile, float *scratch) {
  const wt_summation sum = summation_of(call);
  wt_summation_merge(&sum, tile);
}

static int backward_tiles(const wt_call *call) {
  return wt_walk_tiles(&plan_of(call)->spread);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const plan *reduce = plan_of(call);
  wt_range left = wt_walk_tile(&reduce->spread, tile);
  wt_run run;
  while (wt_walk_next(&reduce->spread, &left, &run)) {
    const wt_operand d_out = {call->d_out + run.offsets[1], run.steps[1]};
    wt_binary_forward(call->d_in[0] + run.offsets[0], d_out, (wt_operand){&reduce->factor, 0}, WT_MUL, run.count);
  }
}

const wt_rules WT_REDUCE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
    .forward = {{sum_tiles, sum_parts}, {merge_tiles, merge}},
    .backward = {{backward_tiles, backward}},
};
