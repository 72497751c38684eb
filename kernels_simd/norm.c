#include "kernels_simd/norm.h"

#include "kernels_simd/simd.h"
#include "kernels_simd/vector.h"

#include <math.h>

void wt_column_moments(float *means, float *squares, const float *in, int rows, int channels) {
  fill_floats(means, 0, channels);
  wt_sum_rows(means, in, rows, channels, channels);
  wt_scale(means, means, 1 / (float)rows, channels);

  fill_floats(squares, 0, channels);
  for (int row = 0; row < rows; row++, in += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 centred = load_up_to(in + c, left) - load_up_to(means + c, left);
      store_up_to(squares + c, multiply_add(centred, centred, load_up_to(squares + c, left)), left);
    }
  }
}

void wt_column_gradient_sums(float *sums, float *products, const float *d_out, const float *in, const float *means,
                             int rows, int channels) {
  fill_floats(sums, 0, channels);
  fill_floats(products, 0, channels);
  for (int row = 0; row < rows; row++, in += channels, d_out += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 gradient = load_up_to(d_out + c, left);
      const f32x4 centred = load_up_to(in + c, left) - load_up_to(means + c, left);
      store_up_to(sums + c, load_up_to(sums + c, left) + gradient, left);
      store_up_to(products + c, multiply_add(gradient, centred, load_up_to(products + c, left)), left);
    }
  }
}

static inline f32x4 map_columns(const float *row, wt_column_map map, int c, int left) {
  const f32x4 centred = load_up_to(row + c, left) - load_up_to(map.mean + c, left);
  return multiply_add(centred, load_up_to(map.scale + c, left), load_up_to(map.shift + c, left));
}

void wt_column_apply(float *out, const float *in, wt_column_map map, int rows, int channels) {
  for (int row = 0; row < rows; row++, in += channels, out += channels) {
    for (int c = 0; c < channels; c += LANES) {
      store_up_to(out + c, map_columns(in, map, c, channels - c), channels - c);
    }
  }
}

void wt_column_backward(float *d_in, const float *d_out, const float *gain, const float *in, wt_column_map map,
                        int rows, int channels) {
  for (int row = 0; row < rows; row++, in += channels, d_out += channels, d_in += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 through_statistics = map_columns(in, map, c, left);
      store_up_to(d_in + c, multiply_add(load_up_to(d_out + c, left), load_up_to(gain + c, left), through_statistics),
                  left);
    }
  }
}

static inline f32x4 normalized(const float *in, wt_row_moments moments, int left) {
  return (load_up_to(in, left) - moments.mean) * moments.inverse_deviation;
}

wt_row_moments wt_row_norm_forward(float *out, const float *in, const float *weight, const float *bias, float epsilon,
                                   bool centred, int width) {
  const float mean = centred ? wt_sum(in, width) / (float)width : 0;
  f32x4 squares = splat(0);
  for (int i = 0; i < width; i += LANES) {
    const f32x4 distance = keep(first_lanes(width - i), load_up_to(in + i, width - i) - mean);
    squares = multiply_add(distance, distance, squares);
  }
  const wt_row_moments moments = {mean, 1 / sqrtf(sum_lanes(squares) / (float)width + epsilon)};

  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 shift = bias ? load_up_to(bias + i, left) : splat(0);
    store_up_to(out + i, multiply_add(normalized(in + i, moments, left), load_up_to(weight + i, left), shift), left);
  }
  return moments;
}

void wt_row_norm_backward(float *d_in, const float *d_out, const float *in, const float *weight, wt_row_moments moments,
                          bool centred, int width) {
  f32x4 sums = splat(0);
  f32x4 products = splat(0);
  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 gradient = load_up_to(d_out + i, left) * load_up_to(weight + i, left);
    sums += gradient;
    products = multiply_add(gradient, normalized(in + i, moments, left), products);
  }
  const float through_mean = centred ? sum_lanes(sums) / (float)width : 0;
  const float through_variance = sum_lanes(products) / (float)width;

  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 gradient = load_up_to(d_out + i, left) * load_up_to(weight + i, left);
    const f32x4 direct = gradient - through_mean - normalized(in + i, moments, left) * through_variance;
    store_up_to(d_in + i, direct * moments.inverse_deviation, left);
  }
}

void wt_row_norm_weight_gradient(float *d_weight, const float *d_out, const float *in, wt_row_moments moments,
                                 int width) {
  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 sum = load_up_to(d_weight + i, left);
    store_up_to(d_weight + i, multiply_add(load_up_to(d_out + i, left), normalized(in + i, moments, left), sum), left);
  }
}
