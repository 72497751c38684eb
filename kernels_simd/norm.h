// Normalization. Values are centred before they are squared, so that a large mean costs no precision.
#pragma once

#include "base/functions.h"

// Batch norm and group norm work down the columns of [rows][channels], and may end in an activation. The backward
// kernels work the output out again to see what that let through, so that it need not be kept.

// out = (in - mean) * scale + shift, each with a value for each channel.
typedef struct {
  const float *mean;
  const float *scale;
  const float *shift;
  wt_ending ending;
} wt_column_map;

// Each column's mean, and the sum of its squared distances from that mean. Both are exact for a flat column, where any
// error would be divided by the root of epsilon.
void wt_column_statistics(float *means, float *squares, const float *in, int rows, int channels);
// `out` may be `in`.
void wt_column_apply(float *out, const float *in, wt_column_map map, int rows, int channels);

// Below, `passed` is what the activation lets through of d_out.

// Each column's sum of passed, and of passed * (in - mean).
void wt_column_gradient_sums(float *sums, float *products, const float *d_out, const float *in, wt_column_map map,
                             int rows, int channels);
// d_in = passed * scale + (in - mean) * through_variance + through_mean. `d_in` may be `d_out`.
void wt_column_backward(float *d_in, const float *d_out, const float *in, wt_column_map map,
                        const float *through_variance, const float *through_mean, int rows, int channels);

// Layer norm works along one row. Without `centred` it is RMS norm, whose mean counts as zero.

typedef struct {
  float mean;
  float inverse_deviation;
} wt_row_statistics;

// `bias` may be NULL.
wt_row_statistics wt_row_norm_forward(float *out, const float *in, const float *weight, const float *bias,
                                      float epsilon, bool centred, int width);
// `d_in` may be `d_out`.
void wt_row_norm_backward(float *d_in, const float *d_out, const float *in, const float *weight,
                          wt_row_statistics statistics, bool centred, int width);
// Adds to `d_weight`.
void wt_row_norm_weight_gradient(float *d_weight, const float *d_out, const float *in, wt_row_statistics statistics,
                                 int width);
