// The cross-entropy of each token, whose logits are hidden[..., :] . table[word], against its int32 target. A token
// whose target is negative, or whose mask is there and is 0, has no loss and no gradient.
#include "ops/families.h"

enum {
  HIDDEN,
  TABLE,
  TARGET,
  MASK
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *hidden = &call->in[HIDDEN].shape;
  const int width = wt_width(hidden);
  if (!wt_expect_rank(call, HIDDEN, 1, WT_MAX_RANK, status) ||
      !wt_expect_weight(call, TABLE, (wt_shape){.rank = 2, .dims = {WT_UNKNOWN, width}}, width, status)) {
    return false;
  }
  call->out.shape = *hidden;
  call->out.shape.rank--;
  const int last = call->input_count - 1;
  if (call->in[TARGET].dtype != WT_INT32 || !wt_shape_equal(&call->in[TARGET].shape, &call->out.shape) ||
      !wt_shape_equal(&call->in[last].shape, &call->out.shape)) {
    return wt_reject(call, status, "needs int32 targets of shape %s", wt_shape_describe(&call->out.shape).text);
  }
  const int vocabulary = call->in[TABLE].shape.dims[0];
  call->indices = (wt_index_rule){.input = TARGET, .limit = vocabulary, .are_labels = true, .may_be_negative = true};
  call->padding = (wt_padding_rule){.masked = WT_INPUT(HIDDEN), .mask = last};
  call->products = wt_shape_volume(hidden) * vocabulary;
  call->reads[HIDDEN] = WT_INPUT(TABLE) | WT_INPUT(TARGET);
  call->reads[TABLE] = WT_INPUT(TABLE) | WT_INPUT(TARGET);
  return true;
}

const wt_rules WT_VOCABULARY_LOSS_RULES = {
    .min_inputs = 3,
    .max_inputs = 4,
    .differentiable = WT_INPUT(HIDDEN) | WT_INPUT(TABLE),
    .int_inputs = WT_INPUT(TARGET),
    .narrow_inputs = WT_INPUT(TABLE),
    .weight_inputs = WT_INPUT(TABLE),
    .shape = shape,
};
