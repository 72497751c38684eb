// Functions of two values, along the longest runs that broadcasting leaves.
#include "backend/cpu/op.h"
#include "backend/cpu/summation.h"
#include "backend/cpu/walk.h"
#include "kernels_simd/elementwise.h"

#include <math.h>

static const wt_walk *walk_of(const wt_cpu_call *call) {
  return (const wt_walk *)call->schedule->plan;
}

static bool is_whole(const wt_cpu_call *call, int side) {
  return wt_shape_equal(&call->in[side].shape, &call->out.shape);
}

static bool has_unit_slope(const wt_cpu_call *call, int side) {
  return wt_binary_has_unit_slope(call->node->op->variant, side);
}

// A broadcast factor of a whole tensor, as in squeeze-excite. Its gradient is summed as it is multiplied.
static bool is_gate(const wt_cpu_call *call, int side) {
  return call->node->op->variant == WT_MUL && !is_whole(call, side) && is_whole(call, 1 - side);
}

static bool sums_d_out(const wt_cpu_call *call, int side) {
  return has_unit_slope(call, side) || is_gate(call, side);
}

// Any other broadcast side's gradient is first worked out at full size, at the start of work memory, and then summed.
static int unsummed_floats(const wt_cpu_call *call, int side) {
  return is_whole(call, side) || sums_d_out(call, side) ? 0 : wt_elements(&call->out.shape);
}

static wt_summation summation_of(const wt_cpu_call *call, int side) {
  float *work = call->work;
  return (wt_summation){
      .out = is_whole(call, side) ? NULL : call->d_in[side],
      .in = sums_d_out(call, side) ? call->d_out : work,
      .times = is_gate(call, side) ? wt_in(call, 1 - side) : NULL,
      .in_shape = &call->out.shape,
      .out_shape = call->in[side].shape,
      .factor = 1,
      .work = work ? work + unsummed_floats(call, side) : NULL,
  };
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  wt_walk *walk = (wt_walk *)needs->plan;
  *walk = wt_walk_over(&call->out.shape);
  for (int side = 0; side < 2; side++) {
    wt_walk_place(walk, side + 1, &call->in[side].shape);
    if (is_whole(call, side)) {
      needs->in_place |= WT_INPUT(side);
    } else if (call->node->wants_gradient[side]) {
      const wt_summation sum = summation_of(call, side);
      const double bytes = (double)unsummed_floats(call, side) * sizeof(float) + wt_summation_work_bytes(&sum);
      needs->backward_work_bytes = fmax(needs->backward_work_bytes, bytes);
    }
  }
  wt_walk_simplify(walk);
  // The output's gradient lasts until the last side that reads it.
  needs->gradient_in_place = needs->in_place & WT_INPUT(call->node->wants_gradient[1] ? 1 : 0);
}

static wt_operand operand(const wt_cpu_call *call, const wt_run *run, int side) {
  static const float UNUSED = 0;
  const float *data = wt_in(call, side);
  return data ? (wt_operand){data + run->offsets[side + 1], run->steps[side + 1]} : (wt_operand){&UNUSED, 0};
}

static int forward_tiles(const wt_cpu_call *call) {
  return wt_walk_tiles(walk_of(call));
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run = {0};
  while (wt_walk_next(walk_of(call), &left, &run)) {
    float *out = (float *)call->out.data + run.offsets[0];
    wt_binary_forward(out, operand(call, &run, 0), operand(call, &run, 1), call->node->op->variant, run.count);
  }
}

static int slope_tiles(const wt_cpu_call *call, int side) {
  return call->d_in[side] && !sums_d_out(call, side) ? wt_walk_tiles(walk_of(call)) : 0;
}

static void apply_slope(const wt_cpu_call *call, int side, int tile) {
  float *gradient = is_whole(call, side) ? call->d_in[side] : call->work;
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run = {0};
  while (wt_walk_next(walk_of(call), &left, &run)) {
    wt_binary_backward(gradient + run.offsets[0], call->d_out + run.offsets[0], operand(call, &run, 0),
                       operand(call, &run, 1), call->node->op->variant, side == 1, run.count);
  }
}

// The backward pass is three phases for the first side, and the same three for the second.
enum {
  SLOPE,
  SUM,
  MERGE,
  STAGES
};

static int backward_tiles(const wt_cpu_call *call) {
  const int side = call->phase / STAGES;
  if (call->phase % STAGES == SLOPE) {
    return slope_tiles(call, side);
  }
  const wt_summation sum = summation_of(call, side);
  return call->phase % STAGES == SUM ? wt_summation_tiles(&sum) : wt_summation_merge_tiles(&sum);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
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

const wt_cpu_op WT_CPU_BINARY = {
    .rules = &WT_BINARY_RULES,
    .schedule = schedule,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward}},
};
