// Group norm: in each sample, each of `groups` runs of channels is normalized over all its places. With `groups` 0
// every channel is a group, which is instance norm. The weight and the bias may be left out.
#include "ops/families.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[IN].shape;
  const int channels = wt_width(in);
  int groups = 0;
  if (!wt_read_integers(call, "groups", &groups, 1, 0, status) ||
      !wt_expect_rank(call, IN, groups == 0 ? 2 : 1, WT_MAX_RANK, status) ||
      !wt_expect_weight(call, WEIGHT, wt_vector_shape(channels), 0, status) ||
      !wt_expect_weight(call, BIAS, wt_vector_shape(channels), 0, status)) {
    return false;
  }
  if (groups > 0 && channels % groups != 0) {
    return wt_reject(call, status, "cannot split %d channels into %d groups", channels, groups);
  }
  call->settings.norm =
      (wt_norm){.epsilon = wt_attribute_value(call, "epsilon"), .groups = groups > 0 ? groups : channels};
  call->out.shape = *in;
  call->absorbs = WT_ABSORBS_ENDING;
  call->sequence.needs_whole = in->rank > 1;
  call->reads[IN] = call->reads[WEIGHT] = call->reads[BIAS] = WT_INPUT(IN);
  return true;
}

const wt_rules WT_GROUP_NORM_RULES = {
    .min_inputs = 1,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
};
