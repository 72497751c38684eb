// Activations and other functions of one value, with the attributes `alpha` and `beta`.
#include "ops/families.h"

static bool shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[0].shape;
  call->settings.unary =
      (wt_unary){call->op->variant, (float)wt_attribute_value(call, "alpha"), (float)wt_attribute_value(call, "beta")};
  call->is_view = call->fusion.delegates == WT_DELEGATES_ALL;
  const bool breaks_at_zero = call->op->variant == WT_LOG || call->op->variant == WT_SQRT;
  call->padding.in_order = breaks_at_zero || call->op->variant == WT_EXP ? 0 : WT_INPUT(0);
  if (call->op->variant != WT_AFFINE) {
    call->reads[0] = wt_unary_derives_from_output(call->op->variant) ? WT_OUTPUT : WT_INPUT(0);
  }
  return true;
}

const wt_rules WT_UNARY_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
};
