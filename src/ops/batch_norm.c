// Batch norm over the last axis. It uses the batch's statistics, and moves the running ones, while it is being trained;
// frozen or in prediction it uses the running ones. With `biased` the running variance lacks Bessel's correction.
// Replicas add up their sums in both passes, so the batch is the whole group's.
#include "ops/families.h"

enum {
  IN,
  WEIGHT,
  BIAS,
  RUNNING_MEAN,
  RUNNING_VARIANCE
};

static bool shape(wt_call *call, wt_status *status) {
  if (!wt_expect_rank(call, IN, 1, WT_MAX_RANK, status)) {
    return false;
  }
  call->out.shape = call->in[IN].shape;
  for (int input = WEIGHT; input <= RUNNING_VARIANCE; input++) {
    if (!wt_expect_weight(call, input, wt_vector_shape(wt_width(&call->out.shape)), 0, status)) {
      return false;
    }
  }
  call->settings.norm = (wt_norm){
      .epsilon = wt_attribute_value(call, "epsilon"),
      .momentum = wt_attribute_value(call, "momentum"),
      .is_biased = wt_attribute_or(call, "biased", 0) != 0,
  };
  call->runs_once = true; // the running statistics move once a step
  call->mixes_samples =
      call->training && call->in[RUNNING_MEAN].is_trainable && call->in[RUNNING_VARIANCE].is_trainable;
  call->lacks_values = call->mixes_samples && wt_shape_volume(&call->out.shape) == wt_width(&call->out.shape);
  call->reads[WEIGHT] = WT_INPUT(IN);
  call->reads[BIAS] = WT_INPUT(IN);
  if (call->mixes_samples) {
    call->reads[IN] = WT_INPUT(IN);
    call->absorbs = WT_ABSORBS_ENDING; // only here is the input kept anyway
  }
  return true;
}

const wt_rules WT_BATCH_NORM_RULES = {
    .min_inputs = 5,
    .max_inputs = 5,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .state_inputs = WT_INPUT(RUNNING_MEAN) | WT_INPUT(RUNNING_VARIANCE),
    .weight_inputs = ~WT_INPUT(IN),
    .shape = shape,
};
