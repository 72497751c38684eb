// A dense layer, as one matrix product forward and two backward.
#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "backend/cpu/summation.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  needs->backward_work_bytes = wt_bias_work_bytes(call);
}

static wt_product forward_product(const wt_cpu_call *call) {
  const wt_gemm_size size = {wt_rows(&call->out.shape), wt_width(&call->out.shape), wt_width(&call->in[IN].shape)};
  const wt_cpu_tensor *weight = &call->in[WEIGHT];
  const wt_matrix stored = {weight->data, weight->shape.dims[1], 1, weight->dtype == WT_BFLOAT16};
  return (wt_product){
      .out = call->out.data,
      .left = wt_row_major(wt_in(call, IN), size.depth),
      .right = call->node->settings.is_dense_transposed ? stored : wt_transposed(stored),
      .epilogue = wt_epilogue_of(call),
      .size = size,
      .stack = 1,
  };
}

static int forward_tiles(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_tiles(&product);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = forward_product(call);
  wt_product_run(&product, tile, scratch);
}

static wt_product input_gradient(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_left_gradient(&product, call->d_out, call->d_in[IN]);
}

static wt_product weight_gradient(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  wt_product gradient = wt_product_right_gradient(&product, call->d_out, call->d_in[WEIGHT]);
  if (!call->node->settings.is_dense_transposed) {
    // (A B)^T = B^T A^T
    const wt_product straight = gradient;
    gradient.left = wt_transposed(straight.right);
    gradient.right = wt_transposed(straight.left);
    gradient.size = (wt_gemm_size){straight.size.columns, straight.size.rows, straight.size.depth};
  }
  return gradient;
}

// The two gradients share a phase, which saves the threads a meeting. The weight's tiles are the longer, and go first.
static int backward_tiles(const wt_cpu_call *call) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  return wt_product_tiles(&of_input) + wt_product_tiles(&of_weight);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  wt_product_run_either(&of_weight, &of_input, tile, scratch);
}

const wt_cpu_op WT_CPU_DENSE = {
    .rules = &WT_DENSE_RULES,
    .schedule = schedule,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}, {wt_bias_sum_tiles, wt_bias_sum}, {wt_bias_merge_tiles, wt_bias_merge}},
};
