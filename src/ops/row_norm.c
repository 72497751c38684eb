// Layer norm and RMS norm, over the last axis. With `groups` an RMS norm cuts that into equal parts, such as heads,
// which are normalized apart and share the weight.
#include "ops/families.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[IN].shape;
  int groups = 1;
  if (call->op->variant == WT_NORM_RMS && !wt_read_integers(call, "groups", &groups, 1, 1, status)) {
    return false;
  }
  if (wt_width(in) % groups != 0) {
    return wt_reject(call, status, "cannot split %d channels into %d groups", wt_width(in), groups);
  }
  const wt_shape vector = wt_vector_shape(wt_width(in) / groups);
  if (!wt_expect_rank(call, IN, 1, WT_MAX_RANK, status) || !wt_expect_weight(call, WEIGHT, vector, 0, status) ||
      !wt_expect_weight(call, BIAS, vector, 0, status)) {
    return false;
  }
  call->out.shape = *in;
  call->settings.norm.epsilon = wt_attribute_value(call, "epsilon");
  call->padding.in_order = (float)call->settings.norm.epsilon > 0 ? WT_INPUT(IN) : 0;
  call->reads[IN] = WT_INPUT(IN) | WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  return true;
}

const wt_rules WT_ROW_NORM_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
};
