// [..., m, k] times [..., k, n] with the same leading axes, or [..., k] times one [k, n] that the whole batch shares.
// A right side of [k, n] for each sample also takes a left side of [k].
#include "ops/families.h"
#include "ops/product.h"

#include <string.h>

enum {
  LEFT,
  RIGHT
};

static bool is_shared(const wt_shape *right) {
  return right->batch == 0 && right->rank == 2;
}

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *left = &call->in[LEFT].shape;
  const wt_shape *right = &call->in[RIGHT].shape;
  if (!wt_expect_rank(call, LEFT, 1, WT_MAX_RANK, status) || !wt_expect_rank(call, RIGHT, 2, WT_MAX_RANK, status)) {
    return false;
  }
  // NOLINTBEGIN(clang-analyzer-security.ArrayBound): the ranks are checked above, out of its sight.
  const int leading = right->rank - 2;
  const bool stacks_match =
      left->batch == right->batch &&
      (leading == 0 || (left->rank == right->rank && memcmp(left->dims, right->dims, leading * sizeof(int)) == 0));
  if (wt_width(left) != right->dims[leading] || !(is_shared(right) || stacks_match)) {
    return wt_reject(call, status, "cannot multiply %s by %s", wt_shape_describe(left).text,
                     wt_shape_describe(right).text);
  }
  call->out.shape = *left;
  call->out.shape.dims[left->rank - 1] = wt_width(right);
  // NOLINTEND(clang-analyzer-security.ArrayBound)
  call->products = wt_shape_volume(&call->out.shape) * wt_width(left);
  call->reads[LEFT] = WT_INPUT(RIGHT);
  call->reads[RIGHT] = WT_INPUT(LEFT);
  return true;
}

static wt_product forward_product(const wt_call *call) {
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

static int forward_tiles(const wt_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_tiles(&product);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_product product = forward_product(call);
  wt_product_run(&product, tile, scratch);
}

static void gradient_products(const wt_call *call, wt_product gradients[2]) {
  const wt_product product = forward_product(call);
  gradients[LEFT] = wt_product_left_gradient(&product, call->d_out, call->d_in[LEFT]);
  gradients[RIGHT] = wt_product_right_gradient(&product, call->d_out, call->d_in[RIGHT]);
}

static int backward_tiles(const wt_call *call) {
  wt_product gradients[2];
  gradient_products(call, gradients);
  return wt_product_tiles(&gradients[LEFT]) + wt_product_tiles(&gradients[RIGHT]);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  wt_product gradients[2];
  gradient_products(call, gradients);
  wt_product_run_either(&gradients[LEFT], &gradients[RIGHT], tile, scratch);
}

const wt_rules WT_MAT_MUL_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(LEFT) | WT_INPUT(RIGHT),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
