// Permute and slice: each output value is one input value, found by strides.
#include "ops/families.h"

#include <math.h>

static bool permute_shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[0].shape;
  int *axes = call->settings.rearrangement.source_axes;
  if (!wt_read_integers(call, "axes", axes, in->rank, 0, status)) {
    return false;
  }
  unsigned seen = 0;
  call->out.shape = *in;
  for (int axis = 0; axis < in->rank; axis++) {
    if (axes[axis] >= in->rank || (seen & (1U << axes[axis]))) {
      return wt_reject(call, status, "must name each axis of %s once", wt_shape_describe(in).text);
    }
    seen |= 1U << axes[axis];
    call->out.shape.dims[axis] = in->dims[axes[axis]];
  }
  call->out.dtype = call->in[0].dtype;
  return true;
}

const wt_rules WT_PERMUTE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .int_inputs = WT_INPUT(0),
    .shape = permute_shape,
};

// Along `axis`, from `start` up to `end`. As in Array.prototype.slice, both may count from the end.
static bool slice_shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[0].shape;
  int axis = 0;
  if (!wt_read_axis(call, wt_attribute_value(call, "axis"), &axis, status)) {
    return false;
  }
  const double size = in->dims[axis];
  const double given_start = floor(wt_attribute_value(call, "start"));
  const double given_end = floor(wt_attribute_or(call, "end", size));
  const double start = given_start < 0 ? given_start + size : given_start;
  const double end = given_end < 0 ? given_end + size : given_end;
  if (!(start >= 0 && start < end && end <= size)) {
    return wt_reject(call, status, "cannot take %s to %s from an axis of size %s", wt_number_describe(given_start).text,
                     wt_number_describe(given_end).text, wt_number_describe(size).text);
  }
  call->out.shape = *in;
  call->out.shape.dims[axis] = (int)(end - start);
  call->out.dtype = call->in[0].dtype;
  call->padding.takes_first_row = axis == 0 && end == 1;
  call->settings.rearrangement =
      (wt_rearrangement){{0, 1, 2, 3, 4, 5}, (int)start * wt_shape_span(in, axis + 1, in->rank)};
  return true;
}

const wt_rules WT_SLICE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .int_inputs = WT_INPUT(0),
    .shape = slice_shape,
};
