#include "kernels_simd/norm.h"

#include "base/integers.h"
#include "kernels_simd/transcendental.h"
#include "kernels_simd/vector.h"

#include <math.h>

// The column kernels take a band of rows at a time, which share the loads of what belongs to their channels. A band has
// one row from each quarter, so that memory is read as four streams, each in order: neighbouring rows would throw the
// prefetcher off. Each kernel has a loop for whole vectors of whole bands, and the same body again for the edges.
enum {
  BAND = 4,
  SAMPLED_PART = 8, // the mean of one row in so many is within three deviations of the mean of all
  WIDEST_GUESS = 4096,
};

typedef enum {
  SUM_DISTANCES,
  APPLY,
  SUM_GRADIENTS,
  BACKWARD
} column_task;

// Each task uses some of these.
typedef struct {
  float *out;
  const float *in;
  const float *d_out;
  wt_column_map map;
  float *sums;
  float *products;
  const float *through_variance;
  const float *through_mean;
  int channels;
} columns;

static inline f32x4 ended(f32x4 value, wt_ending ending) {
  if (ending == WT_ENDS_IN_HARD_SWISH) {
    return value * hard_sigmoid(value);
  }
  return ending == WT_ENDS_IN_RELU ? at_least(value, splat(0)) : value;
}

static inline f32x4 passed_back(f32x4 d_out, f32x4 value, wt_ending ending) {
  if (ending == WT_ENDS_IN_HARD_SWISH) {
    return hard_swish_gradient(d_out, value);
  }
  return ending == WT_ENDS_IN_RELU ? keep(~(value <= 0), d_out) : d_out;
}

// One vector of channels, of which `left` or more remain, in `rows` rows that lie `step` apart from `at` on.
__attribute__((always_inline)) static inline void visit(const columns *job, column_task task, wt_ending ending, int at,
                                                        int c, int rows, int step, int left) {
  const bool maps = task >= APPLY;
  const f32x4 mean = load_up_to(job->map.mean + c, left);
  const f32x4 scale = maps ? load_up_to(job->map.scale + c, left) : splat(0);
  const f32x4 shift = maps ? load_up_to(job->map.shift + c, left) : splat(0);
  const f32x4 slope = task == BACKWARD ? load_up_to(job->through_variance + c, left) : splat(0);
  const f32x4 offset = task == BACKWARD ? load_up_to(job->through_mean + c, left) : splat(0);
  f32x4 sum = splat(0);
  f32x4 product = splat(0);
  const float *in = job->in + at;
  const float *d_out = task > APPLY ? job->d_out + at : in;
  float *out = task == APPLY || task == BACKWARD ? job->out + at : (float *)in;
#pragma unroll
  for (int row = 0; row < rows; row++, in += step, d_out += step, out += step) {
    const f32x4 centred = load_up_to(in, left) - mean;
    const f32x4 value = multiply_add(centred, scale, shift);
    const f32x4 passed = task > APPLY ? passed_back(load_up_to(d_out, left), value, ending) : centred;
    if (task == APPLY) {
      store_up_to(out, ended(value, ending), left);
    } else if (task == BACKWARD) {
      store_up_to(out, multiply_add(passed, scale, multiply_add(centred, slope, offset)), left);
    } else {
      sum = row == 0 ? passed : sum + passed;
      product = row == 0 ? passed * centred : multiply_add(passed, centred, product);
    }
  }
  if (task == SUM_DISTANCES || task == SUM_GRADIENTS) {
    store_up_to(job->sums + c, load_up_to(job->sums + c, left) + sum, left);
    store_up_to(job->products + c, load_up_to(job->products + c, left) + product, left);
  }
}

__attribute__((always_inline)) static inline void visit_bands(const columns *job, column_task task, wt_ending ending,
                                                              int rows) {
  const int step = rows / BAND * job->channels;
  for (int at = 0; at < step; at += job->channels) {
    for (int c = 0; c + LANES <= job->channels; c += LANES) {
      visit(job, task, ending, at + c, c, BAND, step, LANES);
    }
  }
}

__attribute__((always_inline)) static inline void visit_all(const columns *job, column_task task, int rows) {
  const wt_ending ending = task >= APPLY ? job->map.ending : WT_ENDS_PLAIN;
  if (ending == WT_ENDS_IN_HARD_SWISH) {
    visit_bands(job, task, WT_ENDS_IN_HARD_SWISH, rows);
  } else if (ending == WT_ENDS_IN_RELU) {
    visit_bands(job, task, WT_ENDS_IN_RELU, rows);
  } else {
    visit_bands(job, task, WT_ENDS_PLAIN, rows);
  }
  const int banded = rows - rows % BAND;
  const int whole = job->channels - job->channels % LANES;
  for (int row = whole < job->channels ? 0 : banded; row < rows; row++) {
    for (int c = row < banded ? whole : 0; c < job->channels; c += LANES) {
      visit(job, task, ending, row * job->channels + c, c, 1, 0, job->channels - c);
    }
  }
}

// Leaves the rows' means in `sums`, and their squares in `products`. `guess` must be near the means, or digits cancel.
__attribute__((noinline)) static void measure_from(const float *guess, float *sums, float *products, const float *in,
                                                   int rows, int channels) {
  fill_floats(sums, 0, channels);
  fill_floats(products, 0, channels);
  visit_all(&(columns){.in = in, .map = {guess}, .sums = sums, .products = products, .channels = channels},
            SUM_DISTANCES, rows);
  for (int c = 0; c < channels; c += LANES) {
    const int left = channels - c;
    const f32x4 sum = load_up_to(sums + c, left);
    const f32x4 error = sum / (float)rows;
    store_up_to(sums + c, load_up_to(guess + c, left) + error, left);
    store_up_to(products + c, at_least(load_up_to(products + c, left) - sum * error, splat(0)), left);
  }
}

// Callers bring only a few rows of a wider tensor, and then the first is guess enough.
void wt_column_statistics(float *means, float *squares, const float *in, int rows, int channels) {
  float guess[WIDEST_GUESS];
  const bool samples = rows > SAMPLED_PART && channels <= WIDEST_GUESS;
  if (samples) {
    measure_from(in, guess, squares, in, wt_divide_up(rows, SAMPLED_PART), channels);
  }
  measure_from(samples ? guess : in, means, squares, in, rows, channels);
}

void wt_column_apply(float *out, const float *in, wt_column_map map, int rows, int channels) {
  visit_all(&(columns){.out = out, .in = in, .map = map, .channels = channels}, APPLY, rows);
}

void wt_column_gradient_sums(float *sums, float *products, const float *d_out, const float *in, wt_column_map map,
                             int rows, int channels) {
  fill_floats(sums, 0, channels);
  fill_floats(products, 0, channels);
  const columns job = {.in = in, .d_out = d_out, .map = map, .sums = sums, .products = products, .channels = channels};
  visit_all(&job, SUM_GRADIENTS, rows);
}

void wt_column_backward(float *d_in, const float *d_out, const float *in, wt_column_map map,
                        const float *through_variance, const float *through_mean, int rows, int channels) {
  const columns job = {
      .out = d_in,
      .in = in,
      .d_out = d_out,
      .map = map,
      .through_variance = through_variance,
      .through_mean = through_mean,
      .channels = channels,
  };
  visit_all(&job, BACKWARD, rows);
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
