// Group norm, on [rows][channels] of one sample, with a ReLU folded in. The backward kernels work the output out again
// to see what the ReLU let through, so that it need not be kept.
#pragma once

#include "kernels_simd/norm.h"

// out = max((in - mean) * scale + shift, floor)
typedef struct {
  wt_column_map map;
  float floor; // 0 for a ReLU, and otherwise minus infinity
} wt_group_norm;

// Each column's mean, and the sum of its squared distances from that mean. Both are exact for a flat column, where any
// error would be divided by the root of epsilon.
void wt_group_norm_moments(float *means, float *squares, const float *in, int rows, int channels);
// `out` may be `in`.
void wt_group_norm_forward(float *out, const float *in, wt_group_norm norm, int rows, int channels);

// Below, `passed` is d_out where the output is above the floor, and zero elsewhere.

// Each column's sum of passed, and of passed * (in - mean).
void wt_group_norm_gradient_sums(float *sums, float *products, const float *d_out, const float *in, wt_group_norm norm,
                                 int rows, int channels);
// d_in = passed * scale + (in - mean) * through_variance + through_mean. `d_in` may be `d_out`.
void wt_group_norm_backward(float *d_in, const float *d_out, const float *in, wt_group_norm norm,
                            const float *through_variance, const float *through_mean, int rows, int channels);
