// out[i][:] = in[i][:] + table[offset + i], on samples of [length, width].
#include "ops/families.h"

enum {
  IN,
  TABLE
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[IN].shape;
  const wt_shape table = {.rank = 2, .dims = {WT_UNKNOWN, wt_width(in)}};
  int offset = 0;
  if (!wt_expect_rank(call, IN, 2, 2, status) || !wt_expect_weight(call, TABLE, table, 0, status) ||
      !wt_read_integers(call, "offset", &offset, 1, 0, status)) {
    return false;
  }
  call->out.shape = *in;
  call->settings.position_offset = offset;
  call->passes_gradient = WT_INPUT(IN);
  call->sequence.longest = call->in[TABLE].shape.dims[0] - offset;
  return call->sequence.longest > 0 || wt_reject(call, status, "has no positions after its offset of %d", offset);
}

const wt_rules WT_POSITION_EMBEDDING_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(IN) | WT_INPUT(TABLE),
    .narrow_inputs = WT_INPUT(TABLE),
    .weight_inputs = WT_INPUT(TABLE),
    .shape = shape,
};
