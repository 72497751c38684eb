// Sum and mean: a summation forward, and a broadcast backward.
#include "backend/cpu/op.h"
#include "backend/cpu/summation.h"
#include "backend/cpu/walk.h"
#include "kernels_simd/elementwise.h"

static wt_summation summation_of(const wt_cpu_call *call) {
  const wt_reduction *reduce = &call->node->settings.reduction;
  return (wt_summation){call->out.data, wt_in(call, 0), &call->in[0].shape, reduce->kept, reduce->factor, call->work};
}

// Over the input's gradient, and the output's broadcast to it.
static const wt_walk *walk_of(const wt_cpu_call *call) {
  return (const wt_walk *)call->schedule->plan;
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const wt_summation sum = summation_of(call);
  wt_walk *walk = (wt_walk *)needs->plan;
  *walk = wt_walk_over(sum.in_shape);
  wt_walk_place(walk, 1, &sum.out_shape);
  wt_walk_simplify(walk);
  needs->forward_work_bytes = wt_summation_work_bytes(&sum);
}

static int sum_tiles(const wt_cpu_call *call) {
  const wt_summation sum = summation_of(call);
  return wt_summation_tiles(&sum);
}

static void sum_parts(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_summation sum = summation_of(call);
  wt_summation_run(&sum, tile);
}

static int merge_tiles(const wt_cpu_call *call) {
  const wt_summation sum = summation_of(call);
  return wt_summation_merge_tiles(&sum);
}

static void merge(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_summation sum = summation_of(call);
  wt_summation_merge(&sum, tile);
}

static int backward_tiles(const wt_cpu_call *call) {
  return wt_walk_tiles(walk_of(call));
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_reduction *reduce = &call->node->settings.reduction;
  wt_range left = wt_walk_tile(walk_of(call), tile);
  wt_run run = {0};
  while (wt_walk_next(walk_of(call), &left, &run)) {
    const wt_operand d_out = {call->d_out + run.offsets[1], run.steps[1]};
    wt_binary_forward(call->d_in[0] + run.offsets[0], d_out, (wt_operand){&reduce->factor, 0}, WT_MUL, run.count);
  }
}

const wt_cpu_op WT_CPU_REDUCE = {
    .rules = &WT_REDUCE_RULES,
    .schedule = schedule,
    .forward = {{sum_tiles, sum_parts}, {merge_tiles, merge}},
    .backward = {{backward_tiles, backward}},
};
