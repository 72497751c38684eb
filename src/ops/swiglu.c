// out = silu(gate) * up. As one op it keeps two tensors for the backward pass, where its parts would keep three.
#include "ops/families.h"

enum {
  GATE,
  UP
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *gate = &call->in[GATE].shape;
  const wt_shape *up = &call->in[UP].shape;
  call->out.shape = *gate;
  call->padding.in_order = WT_INPUT(GATE) | WT_INPUT(UP);
  call->reads[GATE] = call->reads[UP] = WT_INPUT(GATE) | WT_INPUT(UP);
  return wt_shape_equal(gate, up) || wt_reject(call, status, "needs two inputs of one shape, not %s and %s",
                                               wt_shape_describe(gate).text, wt_shape_describe(up).text);
}

const wt_rules WT_SWIGLU_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(GATE) | WT_INPUT(UP),
    .shape = shape,
};
