// Functions of two values. Shapes broadcast as in NumPy, sample by sample, and a tensor with no batch serves them all.
#include "kernels_simd/elementwise.h"
#include "ops/families.h"
#include "ops/summation.h"
#include "ops/walk.h"

#include <math.h>

static const wt_walk *walk_of(const wt_call *call) {
  return (const wt_walk *)call->plan;
}

static bool broadcast(wt_shape *out, const wt_shape *a, const wt_shape *b) {
  *out = (wt_shape){.batch = wt_max(a->batch, b->batch), .rank = wt_max(a->rank, b->rank)};
  for (int back = 1; back <= out->rank; back++) {
    const int of_a = back <= a->rank ? a->dims[a->rank - back] : 1;
    const int of_b = back <= b->rank ? b->dims[b->rank - back] : 1;
    if (of_a != of_b && of_a != 1 && of_b != 1) {
      return false;
    }
    out->dims[out->rank - back] = wt_max(of_a, of_b);
  }
  return true;
}

static bool is_whole(const wt_call *call, int side) {
  return wt_shape_equal(&call->in[side].shape, &call->out.shape);
}

// Whether a side's gradient is the output's, but for summing over broadcast axes.
static bool has_unit_slope(const wt_call *call, int side) {
  return call->op->variant == WT_ADD || (call->op->variant == WT_SUB && side == 0);
}

// A broadcast side's gradient is first worked out at full size, at the start of work memory, and then summed.
static int unsummed_floats(const wt_call *call, int side) {
  return is_whole(call, side) || has_unit_slope(call, side) ? 0 : wt_elements(&call->out.shape);
}

static wt_summation summation_of(const wt_call *call, int side) {
  float *work = call->work;
  return (wt_summation){
      .out = is_whole(call, side) ? NULL : call->d_in[side],
      .in = has_unit_slope(call, side) ? call->d_out : work,
      .in_shape = &call->out.shape,
      .out_shape = call->in[side].shape,
      .factor = 1,
      .work = work ? work + unsummed_floats(call, side) : NULL,
  };
}

static void plan_gradient(wt_call *call, int side) {
  const wt_binary_kind kind = call->op->variant;
  if (kind == WT_MUL) {
    call->reads[side] = WT_INPUT(1 - side);
  } else if (kind == WT_DIV && side == 0) {
    call->reads[side] = WT_INPUT(1);
  } else if (kind != WT_ADD && kind != WT_SUB) {
    call->reads[side] = WT_INPUT(0) | WT_INPUT(1);
  }
  if (is_whole(call, side) && has_unit_slope(call, side)) {
    call->passes_gradient |= WT_INPUT(side);
  }
  if (call->wants_gradient[side] && !is_whole(call, side)) {
    const wt_summation sum = summation_of(call, side);
    const double bytes = (double)unsummed_floats(call, side) * sizeof(float) + wt_summation_work_bytes(&sum);
    call->backward_work_bytes = fmax(call->backward_work_bytes, bytes);
  }
}

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *a = &call->in[0].shape;
  const wt_shape *b = &call->in[1].shape;
  if (!broadcast(&call->out.shape, a, b)) {
    return wt_reject(call, status, "cannot combine the shapes %s and %s", wt_shape_describe(a).text,
                     wt_shape_describe(b).text);
  }
  if (!wt_shape_check(&call->out.shape, call->name, status)) {
    return false;
  }
  wt_walk *walk = (wt_walk *)call->plan;
  *walk = wt_walk_over(&call->out.shape);
  wt_walk_place(walk, 1, a);
  wt_walk_place(walk, 2, b);
  wt_walk_simplify(walk);

  plan_gradient(call, 0);
  plan_gradient(call, 1);
  call->in_place = (is_whole(call, 0) ? WT_INPUT(0) : 0) | (is_whole(call, 1) ? WT_INPUT(1) : 0);
  // The output's gradient lasts until the last side that reads it.
  call->gradient_in_place = call->in_place & WT_INPUT(call->wants_gradient[1] ? 1 : 0);
  return true;
}

static wt_operand operand(const wt_call *call, const wt_run *run, int side) {
  static const float UNUSED = 0;
  const float *data = wt_in(call, side);
  return data ? (wt_operand){data + run->offsets[side + 1], run->steps[side + 1]} : (wt_operand){&UNUSED, 0};
}

static int forward_tiles(const wt_call *call) {
  return wt_walk_tiles(walk_of(call));
}

static void forward(const wt_call *call, int tile, float *scratch) {
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run;
  while (wt_walk_next(walk_of(call), &left, &run)) {
    float *out = (float *)call->out.data + run.offsets[0];
    wt_binary_forward(out, operand(call, &run, 0), operand(call, &run, 1), call->op->variant, run.count);
  }
}

static int slope_tiles(const wt_call *call, int side) {
  return call->d_in[side] && !has_unit_slope(call, side) ? wt_walk_tiles(walk_of(call)) : 0;
}

static void apply_slope(const wt_call *call, int side, int tile) {
  float *gradient = is_whole(call, side) ? call->d_in[side] : call->work;
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run;
  while (wt_walk_next(walk_of(call), &left, &run)) {
    wt_binary_backward(gradient + run.offsets[0], call->d_out + run.offsets[0], operand(call, &run, 0),
                       operand(call, &run, 1), call->op->variant, side == 1, run.count);
  }
}

// The backward pass is three phases for the first side, and the same three for the second.
enum {
  SLOPE,
  SUM,
  MERGE,
  STAGES
};

static int backward_tiles(const wt_call *call) {
  const int side = call->phase / STAGES;
  if (call->phase % STAGES == SLOPE) {
    return slope_tiles(call, side);
  }
  const wt_summation sum = summation_of(call, side);
  return call->phase % STAGES == SUM ? wt_summation_tiles(&sum) : wt_summation_merge_tiles(&sum);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const int side = call->phase / STAGES;
  const wt_summation sum = summation_of(call, side);
  if (call->phase % STAGES == SLOPE) {
    apply_slope(call, side, tile);
  } else if (call->phase % STAGES == SUM) {
    wt_summation_run(&sum, tile);
  } else {
    wt_summation_merge(&sum, tile);
  }
}

const wt_rules WT_BINARY_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(0) | WT_INPUT(1),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward}},
};
