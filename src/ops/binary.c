// Functions of two values. Shapes broadcast as in NumPy, sample by sample, and a tensor with no batch serves them all.
#include "ops/families.h"

static bool broadcast(wt_shape *out, const wt_shape *a, const wt_shape *b) {
  *out = (wt_shape){.batch = wt_max(a->batch, b->batch), .rank = wt_max(a->rank, b->rank)};
  for (int back = 1; back <= out->rank; back++) {
    const int of_a = back <= a->rank ? a->dims[a->rank - back] : 1;
    const int of_b = back <= b->rank ? b->dims[b->rank - back] : 1;
    if (of_a != of_b && of_a != 1 && of_b != 1) {
      return false;
    }
    out->dims[out->rank - back] = wt_max(of_a, of_b);
  }
  return true;
}

static unsigned gradient_reads(wt_binary_kind kind, int side) {
  if (kind == WT_ADD || kind == WT_SUB) {
    return 0;
  }
  return kind == WT_MUL || (kind == WT_DIV && side == 0) ? WT_INPUT(1 - side) : WT_INPUT(0) | WT_INPUT(1);
}

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *a = &call->in[0].shape;
  const wt_shape *b = &call->in[1].shape;
  if (!broadcast(&call->out.shape, a, b)) {
    return wt_reject(call, status, "cannot combine the shapes %s and %s", wt_shape_describe(a).text,
                     wt_shape_describe(b).text);
  }
  if (call->op->variant == WT_ADD || call->op->variant == WT_MUL) {
    call->padding.in_order = WT_INPUT(0) | WT_INPUT(1);
  }
  if (call->op->variant == WT_MUL && b->rank == 2 && b->dims[1] == 1) {
    call->padding.masked = WT_INPUT(0);
    call->padding.mask = 1;
  }
  for (int side = 0; side < 2; side++) {
    call->reads[side] = gradient_reads(call->op->variant, side);
    if (wt_binary_has_unit_slope(call->op->variant, side) && wt_shape_equal(&call->in[side].shape, &call->out.shape)) {
      call->passes_gradient |= WT_INPUT(side);
    }
  }
  return true;
}

const wt_rules WT_BINARY_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(0) | WT_INPUT(1),
    .shape = shape,
};
