// Sum and mean over the sample's `axes`, or over all of them. With `keep` those axes stay, with size 1.
#include "ops/families.h"

static bool read_axes(const wt_call *call, unsigned *summed, wt_status *status) {
  const wt_attribute *axes = wt_attribute_find(call, "axes");
  *summed = axes ? 0 : ~0U;
  for (int i = 0; axes && i < axes->count; i++) {
    int axis = 0;
    if (!wt_read_axis(call, axes->values[i], &axis, status)) {
      return false;
    }
    *summed |= 1U << axis;
  }
  return true;
}

static bool shape(wt_call *call, wt_status *status) {
  unsigned summed = 0;
  if (!read_axes(call, &summed, status)) {
    return false;
  }
  const wt_shape *in = &call->in[0].shape;
  const bool keep = wt_attribute_value(call, "keep") != 0;
  wt_reduction *reduce = &call->settings.reduction;
  reduce->kept = *in;
  call->out.shape.batch = in->batch;
  for (int axis = 0; axis < in->rank; axis++) {
    const bool is_summed = summed & (1U << axis);
    reduce->kept.dims[axis] = is_summed ? 1 : in->dims[axis];
    if (keep || !is_summed) {
      call->out.shape.dims[call->out.shape.rank++] = reduce->kept.dims[axis];
    }
  }
  const int terms = wt_elements(in) / wt_elements(&reduce->kept);
  reduce->factor = call->op->variant == WT_REDUCE_MEAN ? 1 / (float)terms : 1;
  call->is_view = terms == 1;
  return true;
}

const wt_rules WT_REDUCE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
};
