// out[..., :] = table[ids[...]]. With `realIds` they may be float32, and are cut to whole numbers.
#include "ops/families.h"

enum {
  IDS,
  TABLE
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape any_table = {.rank = 2, .dims = {WT_UNKNOWN, WT_UNKNOWN}};
  if (!wt_expect_weight(call, TABLE, any_table, 0, status)) {
    return false;
  }
  const bool has_ids = call->in[IDS].dtype == WT_INT32 || wt_attribute_or(call, "realIds", 0) != 0;
  if (!has_ids || call->in[IDS].shape.rank == WT_MAX_RANK) {
    return wt_reject(call, status, "takes ids from an input, with fewer than %d axes", WT_MAX_RANK);
  }
  call->out.shape = call->in[IDS].shape;
  call->out.shape.dims[call->out.shape.rank++] = call->in[TABLE].shape.dims[1];
  call->indices = (wt_index_rule){.input = IDS, .limit = call->in[TABLE].shape.dims[0]};
  call->reads[TABLE] = WT_INPUT(IDS);
  return true;
}

const wt_rules WT_EMBEDDING_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(TABLE),
    .int_inputs = WT_INPUT(IDS),
    .narrow_inputs = WT_INPUT(TABLE),
    .weight_inputs = WT_INPUT(TABLE),
    .shape = shape,
};
