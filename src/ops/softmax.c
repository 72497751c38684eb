// Softmax over the last axis, its cross-entropy, and whether the likeliest class is the right one.
//
// The target of the last two is a class index for each row of logits, as int32, or a distribution, as float32.
#include "ops/families.h"

enum {
  LOGITS,
  TARGET
};

static bool softmax_shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[LOGITS].shape;
  call->reads[LOGITS] = WT_OUTPUT;
  return wt_expect_rank(call, LOGITS, 1, WT_MAX_RANK, status);
}

const wt_rules WT_SOFTMAX_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(LOGITS),
    .shape = softmax_shape,
};

static bool one_value_a_row(wt_call *call, wt_status *status) {
  const wt_shape *logits = &call->in[LOGITS].shape;
  const bool has_indices = call->in[TARGET].dtype == WT_INT32;
  if (!wt_expect_rank(call, LOGITS, 1, WT_MAX_RANK, status)) {
    return false;
  }
  call->out.shape = *logits;
  call->out.shape.rank--;
  if (!wt_shape_equal(&call->in[TARGET].shape, has_indices ? &call->out.shape : logits)) {
    return wt_reject(call, status, "has outputs of shape %s, which do not suit targets of shape %s",
                     wt_shape_describe(logits).text, wt_shape_describe(&call->in[TARGET].shape).text);
  }
  if (has_indices) {
    call->indices = (wt_index_rule){.input = TARGET, .limit = wt_width(logits), .are_labels = true};
  }
  return true;
}

static bool cross_entropy_shape(wt_call *call, wt_status *status) {
  call->reads[LOGITS] = WT_INPUT(LOGITS) | WT_INPUT(TARGET);
  return one_value_a_row(call, status);
}

const wt_rules WT_CROSS_ENTROPY_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(LOGITS),
    .int_inputs = WT_INPUT(TARGET),
    .shape = cross_entropy_shape,
};

const wt_rules WT_CLASS_MATCH_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .int_inputs = WT_INPUT(TARGET),
    .shape = one_value_a_row,
};
