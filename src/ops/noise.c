// Ops that draw random numbers. A sample's numbers depend on its place in the update, and not on how that is batched.
#include "ops/families.h"

static bool dropout_shape(wt_call *call, wt_status *status) {
  const double rate = wt_attribute_or(call, "rate", 0);
  if (!(rate >= 0 && (float)rate < 1)) {
    return wt_reject(call, status, "needs a rate from 0 up to 1, not %s", wt_number_describe(rate).text);
  }
  call->out.shape = call->in[0].shape;
  call->settings.dropout_rate = (float)rate;
  call->padding.in_order = WT_INPUT(0);
  call->is_view = !call->training || rate == 0;
  call->is_random = !call->is_view;
  return true;
}

const wt_rules WT_DROPOUT_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = dropout_shape,
};

// Standard normal values in the shape of the input, whose own values do not matter.
static bool normal_shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[0].shape;
  call->is_random = true;
  return true;
}

const wt_rules WT_RANDOM_NORMAL_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .int_inputs = WT_INPUT(0),
    .shape = normal_shape,
};
