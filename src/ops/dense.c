// out[..., n] = bias[n] + sum_k in[..., k] * weight[n][k]. With `transposed` the weight is [k][n], as GPT-2 has it.
#include "ops/families.h"
#include "ops/product.h"
#include "ops/summation.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static bool is_transposed(const wt_call *call) {
  return wt_attribute_or(call, "transposed", 0) != 0;
}

static bool shape(wt_call *call, wt_status *status) {
  const int inputs = wt_width(&call->in[IN].shape);
  const int unit_axis = is_transposed(call) ? 1 : 0;
  wt_shape weight = {.rank = 2, .dims = {inputs, inputs}};
  weight.dims[unit_axis] = WT_UNKNOWN;
  if (!wt_expect_rank(call, IN, 1, WT_MAX_RANK, status) || !wt_expect_weight(call, WEIGHT, weight, inputs, status)) {
    return false;
  }
  const int units = call->in[WEIGHT].shape.dims[unit_axis];
  call->out.shape = call->in[IN].shape;
  call->out.shape.dims[call->out.shape.rank - 1] = units;
  if (!wt_expect_weight(call, BIAS, wt_vector_shape(units), inputs, status) ||
      !wt_shape_check(&call->out.shape, call->name, status)) {
    return false;
  }
  call->products = wt_shape_volume(&call->out.shape) * inputs;
  call->absorbs = WT_ABSORBS_ACTIVATION;
  call->reads[IN] = WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  call->backward_work_bytes = wt_bias_work_bytes(call);
  return true;
}

static wt_product forward_product(const wt_call *call) {
  const wt_gemm_size size = {wt_rows(&call->out.shape), wt_width(&call->out.shape), wt_width(&call->in[IN].shape)};
  const wt_tensor *weight = &call->in[WEIGHT];
  const wt_matrix stored = {weight->data, weight->shape.dims[1], 1, weight->dtype == WT_BFLOAT16};
  return (wt_product){
      .out = call->out.data,
      .left = wt_row_major(wt_in(call, IN), size.depth),
      .right = is_transposed(call) ? stored : wt_transposed(stored),
      .epilogue = wt_epilogue_of(call),
      .size = size,
      .stack = 1,
  };
}

static int forward_tiles(const wt_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_tiles(&product);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_product product = forward_product(call);
  wt_product_run(&product, tile, scratch);
}

static wt_product input_gradient(const wt_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_left_gradient(&product, call->d_out, call->d_in[IN]);
}

static wt_product weight_gradient(const wt_call *call) {
  const wt_product product = forward_product(call);
  wt_product gradient = wt_product_right_gradient(&product, call->d_out, call->d_in[WEIGHT]);
  if (!is_transposed(call)) {
    // (A B)^T = B^T A^T
    const wt_product straight = gradient;
    gradient.left = wt_transposed(straight.right);
    gradient.right = wt_transposed(straight.left);
    gradient.size = (wt_gemm_size){straight.size.columns, straight.size.rows, straight.size.depth};
  }
  return gradient;
}

// The two gradients share a phase, which saves the threads a meeting. The weight's tiles are the longer, and go first.
static int backward_tiles(const wt_call *call) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  return wt_product_tiles(&of_input) + wt_product_tiles(&of_weight);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  wt_product_run_either(&of_weight, &of_input, tile, scratch);
}

const wt_rules WT_DENSE_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .bfloat16_inputs = WT_INPUT(WEIGHT),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}, {wt_bias_sum_tiles, wt_bias_sum}, {wt_bias_merge_tiles, wt_bias_merge}},
};
