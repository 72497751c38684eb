#include "kernels_simd/group_norm.h"

#include "kernels_simd/simd.h"

void wt_group_norm_moments(float *means, float *squares, const float *in, int rows, int channels) {
  for (int c = 0; c < channels; c += LANES) {
    const int left = channels - c;
    const f32x4 first = load_up_to(in + c, left);
    f32x4 sum = splat(0);
    for (int row = 1; row < rows; row++) {
      sum += load_up_to(in + row * channels + c, left) - first;
    }
    const f32x4 mean = first + sum / (float)rows;

    f32x4 square_sum = splat(0);
    for (int row = 0; row < rows; row++) {
      const f32x4 centred = load_up_to(in + row * channels + c, left) - mean;
      square_sum = multiply_add(centred, centred, square_sum);
    }
    store_up_to(means + c, mean, left);
    store_up_to(squares + c, square_sum, left);
  }
}

static inline f32x4 centre(const float *row, wt_group_norm norm, int c, int left) {
  return load_up_to(row + c, left) - load_up_to(norm.map.mean + c, left);
}

static inline f32x4 scale_and_shift(f32x4 centred, wt_group_norm norm, int c, int left) {
  return multiply_add(centred, load_up_to(norm.map.scale + c, left), load_up_to(norm.map.shift + c, left));
}

static inline f32x4 pass(const float *d_row, f32x4 centred, wt_group_norm norm, int c, int left) {
  return keep(scale_and_shift(centred, norm, c, left) > splat(norm.floor), load_up_to(d_row + c, left));
}

void wt_group_norm_forward(float *out, const float *in, wt_group_norm norm, int rows, int channels) {
  for (int row = 0; row < rows; row++, in += channels, out += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 value = scale_and_shift(centre(in, norm, c, left), norm, c, left);
      store_up_to(out + c, at_least(value, splat(norm.floor)), left);
    }
  }
}

void wt_group_norm_gradient_sums(float *sums, float *products, const float *d_out, const float *in, wt_group_norm norm,
                                 int rows, int channels) {
  fill_floats(sums, 0, channels);
  fill_floats(products, 0, channels);
  for (int row = 0; row < rows; row++, in += channels, d_out += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 centred = centre(in, norm, c, left);
      const f32x4 passed = pass(d_out, centred, norm, c, left);
      store_up_to(sums + c, load_up_to(sums + c, left) + passed, left);
      store_up_to(products + c, multiply_add(passed, centred, load_up_to(products + c, left)), left);
    }
  }
}

void wt_group_norm_backward(float *d_in, const float *d_out, const float *in, wt_group_norm norm,
                            const float *through_variance, const float *through_mean, int rows, int channels) {
  for (int row = 0; row < rows; row++, in += channels, d_out += channels, d_in += channels) {
    for (int c = 0; c < channels; c += LANES) {
      const int left = channels - c;
      const f32x4 centred = centre(in, norm, c, left);
      const f32x4 passed = pass(d_out, centred, norm, c, left);
      const f32x4 through_statistics =
          multiply_add(centred, load_up_to(through_variance + c, left), load_up_to(through_mean + c, left));
      store_up_to(d_in + c, multiply_add(passed, load_up_to(norm.map.scale + c, left), through_statistics), left);
    }
  }
}
