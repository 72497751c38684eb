// Convolution of [height, width, channels] with a weight of [filters, channels / groups, taps down, taps across], and
// its transpose, whose weight is [channels, filters, taps down, taps across]. This file has the shape rules, chooses
// the method, and runs the method's passes.
#include "ops/conv.h"

#include "ops/families.h"
#include "ops/product.h"
#include "ops/resampling.h"
#include "ops/summation.h"
#include "ops/window_rule.h"

#include <math.h>

enum {
  IN,
  WEIGHT,
  BIAS
};

// With fewer of either, Winograd's transforms cost more than they save.
enum {
  WINOGRAD_CHANNELS = 16,
  WINOGRAD_SIDE = 4,
};

_Static_assert(sizeof(wt_conv) <= sizeof((wt_call){0}).plan, "the plan is too small");

static const wt_conv *conv_of(const wt_call *call) {
  return (const wt_conv *)call->plan;
}

static bool is_transposed(const wt_call *call) {
  return call->op->variant == WT_CONV_TRANSPOSED;
}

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

// Zero padding needs no resampling, since a window finds zeros outside its source.
static void pad_by_window(wt_conv *conv) {
  conv->window.y.origin -= conv->resampling.y.before;
  conv->window.x.origin -= conv->resampling.x.before;
  conv->window.y.source = conv->resampling.y.stored;
  conv->window.x.source = conv->resampling.x.stored;
  conv->resampling =
      wt_identity_resampling(conv->resampling.y.stored, conv->resampling.x.stored, conv->resampling.pixel_stride);
}

static bool plain_rule(wt_call *call, wt_conv *conv, wt_status *status) {
  int filters = WT_UNKNOWN;
  if (!read_groups(call, &conv->groups, &filters, status)) {
    return false;
  }
  const int channels = wt_width(&call->in[IN].shape) / conv->groups;
  const wt_shape expected = {.rank = 4, .dims = {filters, channels, WT_UNKNOWN, WT_UNKNOWN}};
  if (!wt_expect_weight(call, WEIGHT, expected, 0, status)) {
    return false;
  }
  const int *weight = call->in[WEIGHT].shape.dims;
  if (weight[0] % conv->groups != 0) {
    return wt_reject(call, status, "cannot split %d filters into %d groups", weight[0], conv->groups);
  }
  wt_shape resampled;
  if (!wt_resampling_rule(call, &conv->resampling, &resampled, status) ||
      !wt_window_rule(call, &resampled, weight + 2, &conv->window, status)) {
    return false;
  }
  if (!wt_resampling_resizes(&conv->resampling) && wt_pads_with_zeros(&call->fusion.padding)) {
    pad_by_window(conv);
  }
  call->out.shape.dims[2] = weight[0];
  return true;
}

// The output is the image that a plain convolution with the same settings would turn into the input.
static bool transposed_rule(wt_call *call, wt_conv *conv, wt_status *status) {
  const int channels = wt_width(&call->in[IN].shape);
  const wt_shape expected = {.rank = 4, .dims = {channels, WT_UNKNOWN, WT_UNKNOWN, WT_UNKNOWN}};
  const int *weight = call->in[WEIGHT].shape.dims;
  if (wt_attribute_or(call, "groups", 1) != 1) {
    return wt_reject(call, status, "cannot have groups");
  }
  if (!wt_expect_weight(call, WEIGHT, expected, 0, status) ||
      !wt_transposed_window_rule(call, weight + 2, &conv->window, status)) {
    return false;
  }
  conv->resampling = wt_identity_resampling(conv->window.y.source, conv->window.x.source, weight[1]);
  call->out.shape.dims[2] = weight[1];
  return true;
}

static bool suits_winograd(const wt_window_axis *axis) {
  return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1 && axis->output >= WINOGRAD_SIDE;
}

// The batch has no say, so that a sample gives the same bits alone as among others.
static const wt_conv_method *method_for(const wt_conv *conv) {
  if (conv->groups > 1) {
    return conv->window.channels == 1 && conv->filters == 1 ? &WT_CONV_DEPTHWISE : &WT_CONV_BY_GEMM;
  }
  if (wt_conv_is_narrow(conv)) {
    return &WT_CONV_NARROW;
  }
  const bool is_wide = wt_min(conv->window.channels, conv->filters) >= WINOGRAD_CHANNELS;
  return is_wide && suits_winograd(&conv->window.y) && suits_winograd(&conv->window.x) ? &WT_CONV_BY_WINOGRAD
                                                                                       : &WT_CONV_BY_GEMM;
}

// The images of a narrow convolution are as wide as any other's.
static const wt_conv_method *image_method(const wt_conv *conv) {
  return conv->method == &WT_CONV_NARROW ? &WT_CONV_BY_GEMM : conv->method;
}

static const wt_conv_pass *output_pass(const wt_call *call) {
  return is_transposed(call) ? &image_method(conv_of(call))->to_images : &conv_of(call)->method->to_filtered;
}

static const wt_conv_pass *input_pass(const wt_call *call) {
  return is_transposed(call) ? &conv_of(call)->method->to_filtered : &image_method(conv_of(call))->to_images;
}

static bool shape(wt_call *call, wt_status *status) {
  wt_conv *conv = (wt_conv *)call->plan;
  conv->groups = 1;
  if (!wt_expect_rank(call, IN, 3, 3, status) ||
      !(is_transposed(call) ? transposed_rule(call, conv, status) : plain_rule(call, conv, status))) {
    return false;
  }
  const int *weight = call->in[WEIGHT].shape.dims;
  conv->batch = wt_batch(&call->in[IN].shape);
  conv->filters = weight[0] / conv->groups;
  conv->window.channels = weight[1];
  conv->taps = weight[2] * weight[3];
  conv->method = method_for(conv);

  const int width = wt_width(&call->out.shape);
  call->in[WEIGHT].fan_in = weight[1] * conv->taps;
  if (!wt_expect_weight(call, BIAS, wt_vector_shape(width), call->in[WEIGHT].fan_in, status) ||
      !wt_shape_check(&call->out.shape, call->name, status)) {
    return false;
  }
  if (!is_transposed(call)) {
    call->absorbs = WT_ABSORBS_ZERO_PADDING | WT_ABSORBS_FROZEN_NORM | WT_ABSORBS_ACTIVATION |
                    (image_method(conv)->spread ? WT_ABSORBS_RESAMPLING : 0);
  }
  call->products = (double)wt_conv_pixels(conv) * wt_conv_weight_size(conv);
  call->saved_bytes = call->fusion.norm_inputs > 0 ? (double)width * sizeof(float) : 0;
  call->forward_work_bytes = output_pass(call)->work_bytes(conv);
  const double for_input = call->wants_gradient[IN] ? input_pass(call)->work_bytes(conv) : 0;
  const double for_weight = call->wants_gradient[WEIGHT] ? conv->method->to_weight.work_bytes(conv) : 0;
  call->backward_work_bytes = fmax(fmax(for_input, for_weight), wt_bias_work_bytes(call));
  call->reads[IN] = WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  return true;
}

// ---------------------------------------------------------------------------------------------------------------------
// Phases. Each pass takes two in a row, for its two stages.

typedef struct {
  const wt_conv_stage *stage; // NULL if what it makes is not wanted
  wt_conv_job job;
} step;

// `in` and `out` are shaped like the op's input and output.
static step step_of(const wt_call *call, const wt_conv_stage *stage, const float *in, const float *weight,
                    const float *out) {
  const wt_conv_job job = {
      .conv = conv_of(call),
      .images = (float *)(is_transposed(call) ? out : in),
      .weight = (float *)weight,
      .filtered = (float *)(is_transposed(call) ? in : out),
      .work = call->work,
  };
  return (step){in && weight ? stage : NULL, job};
}

static bool undoes_resampling(const step *next) {
  const wt_conv *conv = next->job.conv;
  return next->stage == &image_method(conv)->to_images.stages[1] && !wt_resampling_is_identity(&conv->resampling);
}

static wt_resampling_gradient resampling_gradient(const wt_conv_job *job) {
  const wt_conv *conv = job->conv;
  // Tiles that touch recompute the resampled pixels between them, so these are twice the usual size.
  const int pixels = 2 * WT_TILE_PRODUCTS / wt_min(conv->window.channels, WT_NC) / (conv->taps * conv->filters);
  return (wt_resampling_gradient){
      &conv->resampling,          job->images, conv->batch, conv->groups, wt_clamp(pixels, 16, 8192), WT_NC,
      image_method(conv)->spread, job,
  };
}

static int tiles_of(const step *next) {
  if (undoes_resampling(next)) {
    const wt_resampling_gradient gradient = resampling_gradient(&next->job);
    return wt_resampling_gradient_tiles(&gradient);
  }
  return next->stage ? next->stage->count(next->job.conv) : 0;
}

static void run(const step *next, int tile, float *scratch) {
  if (undoes_resampling(next)) {
    const wt_resampling_gradient gradient = resampling_gradient(&next->job);
    wt_resampling_gradient_run(&gradient, tile, scratch);
  } else if (next->stage) {
    next->stage->run(&next->job, tile, scratch);
  }
}

static step forward_step(const wt_call *call) {
  step next =
      step_of(call, &output_pass(call)->stages[call->phase - 1], wt_in(call, IN), wt_in(call, WEIGHT), call->out.data);
  next.job.epilogue = wt_epilogue_of(call);
  return next;
}

static int forward_tiles(const wt_call *call) {
  const step next = forward_step(call);
  return tiles_of(&next);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const step next = forward_step(call);
  run(&next, tile, scratch);
}

static step backward_step(const wt_call *call) {
  if (call->phase < 2) {
    return step_of(call, &input_pass(call)->stages[call->phase], call->d_in[IN], wt_in(call, WEIGHT), call->d_out);
  }
  const wt_conv_stage *stage = &conv_of(call)->method->to_weight.stages[call->phase - 2];
  return step_of(call, stage, wt_in(call, IN), call->d_in[WEIGHT], call->d_out);
}

static int backward_tiles(const wt_call *call) {
  const step next = backward_step(call);
  return tiles_of(&next);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const step next = backward_step(call);
  run(&next, tile, scratch);
}

// Only the pass that makes the filtered images has an epilogue.
static int transposed_bias_tiles(const wt_call *call) {
  return is_transposed(call) && wt_in(call, BIAS) ? wt_row_tiles(&call->out.shape) : 0;
}

static void transposed_bias(const wt_call *call, int tile, float *scratch) {
  const wt_epilogue epilogue = wt_epilogue_of(call);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  const int width = wt_width(&call->out.shape);
  wt_epilogue_apply(&epilogue, (float *)call->out.data + rows.first * width, rows.count, width, (wt_range){0, width});
}

const wt_rules WT_CONV_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
    .forward = {{wt_norm_scale_tiles, wt_norm_scales},
                {forward_tiles, forward},
                {forward_tiles, forward},
                {transposed_bias_tiles, transposed_bias}},
    .backward = {{backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {backward_tiles, backward},
                 {wt_bias_sum_tiles, wt_bias_sum},
                 {wt_bias_merge_tiles, wt_bias_merge}},
};
