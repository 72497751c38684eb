// The product of two tensors, as a stack of matrix products.
#include "backend/cpu/op.h"
#include "backend/cpu/product.h"

enum {
  LEFT,
  RIGHT
};

static wt_product forward_product(const wt_cpu_call *call) {
  const wt_shape *left = &call->in[LEFT].shape;
  const wt_shape *right = &call->in[RIGHT].shape;
  const int stack = wt_batch(right) * wt_shape_span(right, 0, right->rank - 2);
  return (wt_product){
      .out = call->out.data,
      .left = wt_row_major(wt_in(call, LEFT), wt_width(left)),
      .right = wt_row_major(wt_in(call, RIGHT), wt_width(right)),
      .size = {wt_rows(left) / stack, wt_width(right), wt_width(left)},
      .stack = stack,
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

static void gradient_products(const wt_cpu_call *call, wt_product gradients[2]) {
  const wt_product product = forward_product(call);
  gradients[LEFT] = wt_product_left_gradient(&product, call->d_out, call->d_in[LEFT]);
  gradients[RIGHT] = wt_product_right_gradient(&product, call->d_out, call->d_in[RIGHT]);
}

static int backward_tiles(const wt_cpu_call *call) {
  wt_product gradients[2];
  gradient_products(call, gradients);
  return wt_product_tiles(&gradients[LEFT]) + wt_product_tiles(&gradients[RIGHT]);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  wt_product gradients[2];
  gradient_products(call, gradients);
  wt_product_run_either(&gradients[LEFT], &gradients[RIGHT], tile, scratch);
}

const wt_cpu_op WT_CPU_MAT_MUL = {
    .rules = &WT_MAT_MUL_RULES,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
