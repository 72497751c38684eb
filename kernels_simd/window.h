// Kernels that slide a window over channels-last images.
#pragma once

#include "kernels_simd/resampling.h"

#include <stdbool.h>
#include <stdint.h>

// A batch of images, resampled and then read through a window.
typedef struct {
  const float *images;
  wt_resampling resampling;
  wt_window window;
} wt_view;

// A block of the im2col matrix, whose rows are output pixels through the whole batch and whose columns are
// (tap row, tap column, channel). Taps outside the image are zeros. `out` has a row for each pixel.
void wt_window_gather(float *out, int out_stride, const wt_view *view, wt_range pixels, wt_range columns);

// Lists the pixel that each tap of each of these output pixels reads, or `zeros` for one outside the image. The view
// must not resample.
void wt_window_list_taps(const float **taps, const wt_view *view, wt_range pixels, const float *zeros);

// outs[target][c] = the sum over terms of factors[target * target_step + term * term_step][c] * common[term][c]
//
// To filter, the targets are pixels and the terms taps. For the weight's gradient it is the other way round.
typedef struct {
  float *const *outs;
  int targets;
  int terms;
  const float *const *factors;
  int target_step;
  int term_step;
  const float *common;
  int channels;
} wt_depthwise_sums;

// It goes through all the targets for so many channels at a time, which is a multiple of 16.
void wt_depthwise_sum(const wt_depthwise_sums *job, int channels_at_once);

// The rest work on one row of one image: `source` and `d_source` point at the image, and `y` says which row is written.

// `winners`, unless NULL, gets the tap that each output came from; the first of equals wins. With `rectifies` it is as
// if ReLU came first: a tap must be above zero to win.
void wt_max_pool_forward(float *out_row, int32_t *winners_row, const float *source, const wt_window *window,
                         bool rectifies, int y);
void wt_max_pool_backward(float *d_source_row, const float *d_out, const int32_t *winners, const wt_window *window,
                          int y);

// With `count_padding`, taps outside the image count as zeros, and otherwise not at all.
void wt_average_pool_forward(float *out_row, const float *source, const wt_window *window, bool count_padding, int y);
void wt_average_pool_backward(float *d_source_row, const float *d_out, const wt_window *window, bool count_padding,
                              int y);

// The taps of an output position that fall inside the source. The dilation is positive.
static inline wt_range wt_window_taps_inside(const wt_window_axis *axis, int output) {
  const int start = wt_window_source(axis, output, 0);
  if (start >= 0 && wt_window_source(axis, output, axis->taps - 1) < axis->source) {
    return (wt_range){0, axis->taps};
  }
  const int first = start < 0 ? wt_divide_up(-start, axis->dilation) : 0;
  const int end = wt_min(axis->taps, wt_divide_up(axis->source - start, axis->dilation));
  return (wt_range){first, wt_max(0, end - first)};
}

// The output position whose given tap reads `source`, or -1 if there is none.
static inline int wt_window_output(const wt_window_axis *axis, int source, int tap) {
  const int distance = source - wt_window_source(axis, 0, tap);
  const int output = axis->stride == 1 ? distance : distance / axis->stride;
  return output * axis->stride == distance && wt_is_below(output, axis->output) ? output : -1;
}
