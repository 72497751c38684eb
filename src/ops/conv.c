// Convolution of [height, width, channels] with a weight of [filters, channels / groups, taps down, taps across].
// This file has the shape rule and chooses the method.
#include "ops/conv.h"

#include "ops/families.h"
#include "ops/summation.h"

#include <math.h>

enum {
  IN = WT_CONV_IN,
  WEIGHT = WT_CONV_WEIGHT,
  BIAS = WT_CONV_BIAS
};

// With the attribute `multiplier` there is a group for each channel, of that many filters.
static bool read_groups(wt_call *call, int *groups, int *filters, wt_status *status) {
  const int channels = wt_width(&call->in[IN].shape);
  int multiplier = 0;
  if (!wt_read_integers(call, "groups", groups, 1, 1, status) ||
      !wt_read_integers(call, "multiplier", &multiplier, 1, 1, status)) {
    return false;
  }
  if (multiplier > 0) {
    *groups = channels;
    *filters = (int)fmin((double)channels * multiplier, INT32_MAX);
  }
  return channels % *groups == 0 ||
         wt_reject(call, status, "cannot split %d channels into %d groups", channels, *groups);
}

static bool shape(wt_call *call, wt_status *status) {
  int groups = 1;
  int filters = WT_UNKNOWN;
  if (!wt_expect_rank(call, IN, 3, 3, status) || !read_groups(call, &groups, &filters, status)) {
    return false;
  }
  const int channels = wt_width(&call->in[IN].shape) / groups;
  const wt_shape expected = {.rank = 4, .dims = {filters, channels, WT_UNKNOWN, WT_UNKNOWN}};
  if (!wt_expect_weight(call, WEIGHT, expected, 0, status)) {
    return false;
  }
  const int *weight = call->in[WEIGHT].shape.dims;
  if (weight[0] % groups != 0) {
    return wt_reject(call, status, "cannot split %d filters into %d groups", weight[0], groups);
  }

  wt_conv *conv = (wt_conv *)call->plan;
  *conv = (wt_conv){.groups = groups, .filters = weight[0] / groups, .taps = weight[2] * weight[3]};
  call->in[WEIGHT].fan_in = channels * conv->taps;
  if (!wt_expect_weight(call, BIAS, wt_vector_shape(weight[0]), channels * conv->taps, status) ||
      !wt_window_rule(call, weight + 2, &conv->window, status)) {
    return false;
  }
  conv->window.channels = channels;
  call->out.shape.dims[2] = weight[0];
  if (!wt_shape_check(&call->out.shape, call->name, status)) {
    return false;
  }
  if (groups > 1 && channels == 1 && conv->filters == 1) {
    wt_conv_plan_depthwise(call);
  } else {
    wt_conv_plan_gemm(call);
  }
  call->backward_work_bytes = fmax(call->backward_work_bytes, wt_bias_work_bytes(call));
  call->products = wt_shape_volume(&call->out.shape) * channels * conv->taps;
  call->reads[IN] = WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  return true;
}

const wt_rules WT_CONV_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
};
