// Joins tensors along one `axis` of the sample.
#include "ops/families.h"

static bool shape(wt_call *call, wt_status *status) {
  int axis = 0;
  if (!wt_read_axis(call, wt_attribute_value(call, "axis"), &axis, status)) {
    return false;
  }
  const wt_shape *first = &call->in[0].shape;
  call->settings.concat_axis = axis;
  call->out.shape = *first;
  call->out.shape.dims[axis] = 0;
  for (int i = 0; i < call->input_count; i++) {
    const wt_shape *part = &call->in[i].shape;
    wt_shape expected = *first;
    expected.dims[axis] = part->dims[axis];
    if (!wt_shape_equal(part, &expected)) {
      return wt_reject(call, status, "cannot join the shapes %s and %s", wt_shape_describe(first).text,
                       wt_shape_describe(part).text);
    }
    call->out.shape.dims[axis] += part->dims[axis];
    if (!wt_shape_check(&call->out.shape, call->name, status)) {
      return false;
    }
  }
  return true;
}

const wt_rules WT_CONCAT_RULES = {
    .min_inputs = 1,
    .max_inputs = WT_MAX_INPUTS,
    .differentiable = ~0U,
    .shape = shape,
};
