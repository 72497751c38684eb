#include "kernels_simd/norm.h"

#include "base/integers.h"
#include "kernels_simd/simd.h"
#include "kernels_simd/vector.h"

#include <math.h>

// The column kernels take a band of rows at a time, and go down it one vector of channels after another. What belongs
// to those channels then stays in registers.
enum {
  BAND = 8
};

// Adds up in - centre, or its square.
static void sum_distances(float *sums, const float *in, const float *centres, bool squared, int rows, int channels) {
  fill_floats(sums, 0, channels);
  for (int band = 0; band < rows; band += BAND) {
    const int end = wt_min(band + BAND, rows) * channels;
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 centre = load_up_to(centres + c, left);
      f32x4 sum = splat(0);
      for (int at = band * channels + c; at < end; at += channels) {
        const f32x4 distance = load_up_to(in + at, left) - centre;
        sum += squared ? distance * distance : distance;
      }
      store_up_to(sums + c, load_up_to(sums + c, left) + sum, left);
    }
  }
}

void wt_column_statistics(float *means, float *squares, const float *in, int rows, int channels) {
  sum_distances(means, in, in, false, rows, channels);
  wt_scale(means, means, 1 / (float)rows, channels);
  wt_add_scaled(means, in, 1, channels);
  sum_distances(squares, in, means, true, rows, channels);
}

typedef struct {
  f32x4 mean;
  f32x4 scale;
  f32x4 shift;
  f32x4 floor;
} lanes_map;

static inline lanes_map lanes_of(wt_column_map map, int c, int left) {
  return (lanes_map){load_up_to(map.mean + c, left), load_up_to(map.scale + c, left), load_up_to(map.shift + c, left),
                     splat(map.rectifies ? 0 : -INFINITY)};
}

static inline f32x4 pass(f32x4 d_out, f32x4 centred, lanes_map map) {
  return keep(~(multiply_add(centred, map.scale, map.shift) <= map.floor), d_out);
}

void wt_column_apply(float *out, const float *in, wt_column_map map, int rows, int channels) {
  for (int band = 0; band < rows; band += BAND) {
    const int end = wt_min(band + BAND, rows) * channels;
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const lanes_map lanes = lanes_of(map, c, left);
      for (int at = band * channels + c; at < end; at += channels) {
        const f32x4 value = multiply_add(load_up_to(in + at, left) - lanes.mean, lanes.scale, lanes.shift);
        store_up_to(out + at, at_least(value, lanes.floor), left);
      }
    }
  }
}

void wt_column_gradient_sums(float *sums, float *products, const float *d_out, const float *in, wt_column_map map,
                             int rows, int channels) {
  fill_floats(sums, 0, channels);
  fill_floats(products, 0, channels);
  for (int band = 0; band < rows; band += BAND) {
    const int end = wt_min(band + BAND, rows) * channels;
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const lanes_map lanes = lanes_of(map, c, left);
      f32x4 sum = splat(0);
      f32x4 product = splat(0);
      for (int at = band * channels + c; at < end; at += channels) {
        const f32x4 centred = load_up_to(in + at, left) - lanes.mean;
        const f32x4 passed = pass(load_up_to(d_out + at, left), centred, lanes);
        sum += passed;
        product = multiply_add(passed, centred, product);
      }
      store_up_to(sums + c, load_up_to(sums + c, left) + sum, left);
      store_up_to(products + c, load_up_to(products + c, left) + product, left);
    }
  }
}

void wt_column_backward(float *d_in, const float *d_out, const float *in, wt_column_map map,
                        const float *through_variance, const float *through_mean, int rows, int channels) {
  for (int band = 0; band < rows; band += BAND) {
    const int end = wt_min(band + BAND, rows) * channels;
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const lanes_map lanes = lanes_of(map, c, left);
      const f32x4 slope = load_up_to(through_variance + c, left);
      const f32x4 offset = load_up_to(through_mean + c, left);
      for (int at = band * channels + c; at < end; at += channels) {
        const f32x4 centred = load_up_to(in + at, left) - lanes.mean;
        const f32x4 passed = pass(load_up_to(d_out + at, left), centred, lanes);
        store_up_to(d_in + at, multiply_add(passed, lanes.scale, multiply_add(centred, slope, offset)), left);
      }
    }
  }
}

static inline f32x4 normalized(const float *in, wt_row_statistics statistics, int left) {
  return (load_up_to(in, left) - statistics.mean) * statistics.inverse_deviation;
}

wt_row_statistics wt_row_norm_forward(float *out, const float *in, const float *weight, const float *bias,
                                      float epsilon, bool centred, int width) {
  const float mean = centred ? wt_sum(in, width) / (float)width : 0;
  f32x4 squares = splat(0);
  for (int i = 0; i < width; i += LANES) {
    const f32x4 distance = keep(first_lanes(width - i), load_up_to(in + i, width - i) - mean);
    squares = multiply_add(distance, distance, squares);
  }
  const wt_row_statistics statistics = {mean, 1 / sqrtf(sum_lanes(squares) / (float)width + epsilon)};

  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 shift = bias ? load_up_to(bias + i, left) : splat(0);
    store_up_to(out + i, multiply_add(normalized(in + i, statistics, left), load_up_to(weight + i, left), shift), left);
  }
  return statistics;
}

void wt_row_norm_backward(float *d_in, const float *d_out, const float *in, const float *weight,
                          wt_row_statistics statistics, bool centred, int width) {
  f32x4 sums = splat(0);
  f32x4 products = splat(0);
  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 gradient = load_up_to(d_out + i, left) * load_up_to(weight + i, left);
    sums += gradient;
    products = multiply_add(gradient, normalized(in + i, statistics, left), products);
  }
  const float through_mean = centred ? sum_lanes(sums) / (float)width : 0;
  const float through_variance = sum_lanes(products) / (float)width;

  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 gradient = load_up_to(d_out + i, left) * load_up_to(weight + i, left);
    const f32x4 direct = gradient - through_mean - normalized(in + i, statistics, left) * through_variance;
    store_up_to(d_in + i, direct * statistics.inverse_deviation, left);
  }
}

void wt_row_norm_weight_gradient(float *d_weight, const float *d_out, const float *in, wt_row_statistics statistics,
                                 int width) {
  for (int i = 0; i < width; i += LANES) {
    const int left = width - i;
    const f32x4 sum = load_up_to(d_weight + i, left);
    store_up_to(d_weight + i, multiply_add(load_up_to(d_out + i, left), normalized(in + i, statistics, left), sum),
                left);
  }
}
