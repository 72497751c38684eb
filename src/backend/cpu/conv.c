// Convolution and its transpose. This file chooses the method, and runs the method's passes.
#include "backend/cpu/conv.h"

#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "backend/cpu/resampling.h"
#include "backend/cpu/summation.h"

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

static const wt_conv *conv_of(const wt_cpu_call *call) {
  return &call->node->settings.conv;
}

static bool is_transposed(const wt_cpu_call *call) {
  return call->node->op->variant == WT_CONV_TRANSPOSED;
}

static bool suits_winograd(const wt_window_axis *axis) {
  return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1 && axis->output >= WINOGRAD_SIDE;
}

// The batch has no say, so that a sample gives the same bits alone as among others.
static const wt_conv_method *method_for(const wt_conv *conv) {
  if (conv->groups > 1) {
    return wt_conv_is_depthwise(conv) && conv->taps <= WT_MOST_DEPTHWISE_TAPS ? &WT_CONV_DEPTHWISE : &WT_CONV_BY_GEMM;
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
  const wt_conv_method *method = method_for(conv);
  return method == &WT_CONV_NARROW ? &WT_CONV_BY_GEMM : method;
}

static const wt_conv_pass *output_pass(const wt_cpu_call *call) {
  return is_transposed(call) ? &image_method(conv_of(call))->to_images : &method_for(conv_of(call))->to_filtered;
}

static const wt_conv_pass *input_pass(const wt_cpu_call *call) {
  return is_transposed(call) ? &method_for(conv_of(call))->to_filtered : &image_method(conv_of(call))->to_images;
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const wt_conv *conv = conv_of(call);
  const double for_input = call->node->wants_gradient[IN] ? input_pass(call)->work_bytes(conv) : 0;
  const double for_weight = call->node->wants_gradient[WEIGHT] ? method_for(conv)->to_weight.work_bytes(conv) : 0;
  needs->saved_bytes = call->node->fusion.norm_inputs > 0 ? (double)wt_width(&call->out.shape) * sizeof(float) : 0;
  needs->forward_work_bytes = output_pass(call)->work_bytes(conv);
  needs->backward_work_bytes = fmax(fmax(for_input, for_weight), wt_bias_work_bytes(call));
}

// ---------------------------------------------------------------------------------------------------------------------
// Phases. Each pass takes two in a row, for its two stages.

typedef struct {
  const wt_conv_stage *stage; // NULL if what it makes is not wanted
  wt_conv_job job;
} step;

// `in` and `out` are shaped like the op's input and output.
static step step_of(const wt_cpu_call *call, const wt_conv_stage *stage, const float *in, const float *weight,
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

static step forward_step(const wt_cpu_call *call) {
  step next =
      step_of(call, &output_pass(call)->stages[call->phase - 1], wt_in(call, IN), wt_in(call, WEIGHT), call->out.data);
  next.job.epilogue = wt_epilogue_of(call);
  return next;
}

static int forward_tiles(const wt_cpu_call *call) {
  const step next = forward_step(call);
  return tiles_of(&next);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const step next = forward_step(call);
  run(&next, tile, scratch);
}

static step backward_step(const wt_cpu_call *call) {
  if (call->phase < 2) {
    return step_of(call, &input_pass(call)->stages[call->phase], call->d_in[IN], wt_in(call, WEIGHT), call->d_out);
  }
  const wt_conv_stage *stage = &method_for(conv_of(call))->to_weight.stages[call->phase - 2];
  return step_of(call, stage, wt_in(call, IN), call->d_in[WEIGHT], call->d_out);
}

static int backward_tiles(const wt_cpu_call *call) {
  const step next = backward_step(call);
  return tiles_of(&next);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const step next = backward_step(call);
  run(&next, tile, scratch);
}

// Only the pass that makes the filtered images has an epilogue.
static int transposed_bias_tiles(const wt_cpu_call *call) {
  return is_transposed(call) && wt_in(call, BIAS) ? wt_row_tiles(&call->out.shape) : 0;
}

static void transposed_bias(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_epilogue epilogue = wt_epilogue_of(call);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  const int width = wt_width(&call->out.shape);
  wt_epilogue_apply(&epilogue, (float *)call->out.data + rows.first * width, rows.count, width, (wt_range){0, width});
}

const wt_cpu_op WT_CPU_CONV = {
    .rules = &WT_CONV_RULES,
    .schedule = schedule,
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
