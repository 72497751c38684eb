// [..., m, k] times [..., k, n] with the same leading axes, or [..., k] times one [k, n] that the whole batch shares.
// A right side of [k, n] for each sample also takes a left side of [k].
#include "ops/families.h"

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

const wt_rules WT_MAT_MUL_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(LEFT) | WT_INPUT(RIGHT),
    .shape = shape,
};
