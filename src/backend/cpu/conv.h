// What the methods of computing a convolution have in common.
//
// A convolution relates three tensors: images, a weight, and the filtered images. Each of a method's three passes makes
// one of them from the other two. So the same passes serve the gradients, and a transposed convolution.
#pragma once

#include "backend/cpu/epilogue.h"
#include "kernels_simd/window.h"

// The tensor that a pass makes is overwritten. That of the weight is always a gradient.
typedef struct {
  const wt_conv *conv;
  float *images;
  float *weight;
  float *filtered;
  float *work;
  wt_epilogue epilogue; // for the filtered images
} wt_conv_job;

typedef struct {
  int (*count)(const wt_conv *conv);
  void (*run)(const wt_conv_job *job, int tile, float *scratch);
} wt_conv_stage;

typedef struct {
  double (*work_bytes)(const wt_conv *conv);
  wt_conv_stage stages[2];
} wt_conv_pass;

typedef struct {
  wt_conv_pass to_filtered;
  wt_conv_pass to_images;
  wt_conv_pass to_weight;
  // With resampling, this is the second stage of `to_images`: see `wt_resampling_gradient`. Its context is the job, and
  // it takes at most WT_NC channels. A method without it cannot read resampled images.
  void (*spread)(const void *job, const wt_resampling_target *target, int image, int channel, wt_area resampled,
                 float *scratch);
} wt_conv_method;

enum {
  WT_MOST_DEPTHWISE_TAPS = 31 * 31
};

extern const wt_conv_method WT_CONV_BY_GEMM;
extern const wt_conv_method WT_CONV_BY_WINOGRAD;
extern const wt_conv_method WT_CONV_DEPTHWISE;
extern const wt_conv_method WT_CONV_NARROW; // without `to_images`

bool wt_conv_is_narrow(const wt_conv *conv);

static inline wt_view wt_conv_view(const wt_conv_job *job, int group) {
  return (wt_view){job->images + group * job->conv->window.channels, job->conv->resampling, job->conv->window};
}

// The filtered images through a window of the caller's, for the pass that makes the images.
static inline wt_view wt_conv_view_back(const wt_conv_job *job, int group, wt_window_axis y, wt_window_axis x) {
  const wt_conv *conv = job->conv;
  const wt_resampling identity = wt_identity_resampling(y.source, x.source, conv->groups * conv->filters);
  return (wt_view){job->filtered + group * conv->filters, identity, {y, x, conv->filters}};
}
