// Each kernel is sums of products of two pixels, with channels in the vector lanes.
#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

enum {
  SUMMED_VECTORS = 4
};

// One direction of a grid of terms: how many there are, and how far each factor moves from one to the next.
typedef struct {
  int count;
  int a_step;
  int b_step;
} terms;

// Does `vectors` of the channels, the last of which has `left` or more.
__attribute__((always_inline)) static inline void sum_some(float *sums, const float *a, const float *b, terms down,
                                                           terms across, bool accumulate, int vectors, int left) {
  f32x4 totals[SUMMED_VECTORS];
#pragma unroll
  for (int i = 0; i < vectors; i++) {
    totals[i] = accumulate ? load_up_to(sums + i * LANES, left) : splat(0);
  }
  for (int y = 0; y < down.count; y++) {
    for (int x = 0; x < across.count; x++) {
      const float *first = a + y * down.a_step + x * across.a_step;
      const float *second = b + y * down.b_step + x * across.b_step;
#pragma unroll
      for (int i = 0; i < vectors; i++) {
        totals[i] = multiply_add(load_up_to(first + i * LANES, left), load_up_to(second + i * LANES, left), totals[i]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < vectors; i++) {
    store_up_to(sums + i * LANES, totals[i], left);
  }
}

// sums[c] (+)= the sum over the grid of a[c] * b[c]
__attribute__((noinline)) static void sum_products(float *sums, const float *a, const float *b, terms down,
                                                   terms across, bool accumulate, int channels) {
  int c = 0;
  for (; c + SUMMED_VECTORS * LANES <= channels; c += SUMMED_VECTORS * LANES) {
    sum_some(sums + c, a + c, b + c, down, across, accumulate, SUMMED_VECTORS, LANES);
  }
  for (; c < channels; c += LANES) {
    sum_some(sums + c, a + c, b + c, down, across, accumulate, 1, channels - c);
  }
}

// The terms along one axis, and where the first of them is in each factor.
typedef struct {
  terms terms;
  int a_start;
  int b_start;
} line;

// The taps of an output position: `a` is the source, and `b` the weights.
static inline line taps_of_output(const wt_window_axis *axis, int output, int source_step, int tap_step) {
  const wt_range taps = wt_window_taps_inside(axis, output);
  if (taps.count == 0) {
    return (line){0};
  }
  return (line){{taps.count, axis->dilation * source_step, tap_step},
                wt_window_source(axis, output, taps.first) * source_step,
                taps.first * tap_step};
}

// The taps that read a source position, which are evenly spaced: `a` is the output, and `b` the weights.
static inline line taps_of_source(const wt_window_axis *axis, int source, int output_step, int tap_step) {
  line found = {0};
  for (int tap = 0; tap < axis->taps; tap++) {
    const int output = wt_window_output(axis, source, tap);
    if (output >= 0 && found.terms.count == 0) {
      found = (line){{0}, output * output_step, tap * tap_step};
    } else if (output >= 0 && found.terms.count == 1) {
      found.terms = (terms){1, output * output_step - found.a_start, tap * tap_step - found.b_start};
    }
    found.terms.count += output >= 0;
  }
  return found;
}

void wt_depthwise_forward(float *out_row, const float *source, const float *weights, const wt_window *window, int y) {
  const int channels = window->channels;
  const line down = taps_of_output(&window->y, y, window->x.source * channels, window->x.taps * channels);
  for (int x = 0; x < window->x.output; x++) {
    const line across = taps_of_output(&window->x, x, channels, channels);
    sum_products(out_row + x * channels, source + down.a_start + across.a_start,
                 weights + down.b_start + across.b_start, down.terms, across.terms, false, channels);
  }
}

void wt_depthwise_backward(float *d_source_row, const float *d_out, const float *weights, const wt_window *window,
                           int y) {
  const int channels = window->channels;
  const line down = taps_of_source(&window->y, y, window->x.output * channels, window->x.taps * channels);
  for (int x = 0; x < window->x.source; x++) {
    const line across = taps_of_source(&window->x, x, channels, channels);
    sum_products(d_source_row + x * channels, d_out + down.a_start + across.a_start,
                 weights + down.b_start + across.b_start, down.terms, across.terms, false, channels);
  }
}

// The output columns whose given tap falls inside the source.
static wt_range outputs_inside(const wt_window_axis *axis, int tap) {
  const int start = wt_window_source(axis, 0, tap);
  const int first = start < 0 ? wt_divide_up(-start, axis->stride) : 0;
  const int end = wt_min(axis->output, wt_divide_up(axis->source - start, axis->stride));
  return (wt_range){first, wt_max(0, end - first)};
}

void wt_depthwise_weight_gradient(float *d_weights, const float *d_out_row, const float *source,
                                  const wt_window *window, int y) {
  const int channels = window->channels;
  const wt_range taps = wt_window_taps_inside(&window->y, y);
  for (int tap_x = 0; tap_x < window->x.taps; tap_x++) {
    const wt_range outputs = outputs_inside(&window->x, tap_x);
    const terms across = {outputs.count, window->x.stride * channels, channels};
    for (int tap_y = taps.first; outputs.count > 0 && tap_y < taps.first + taps.count; tap_y++) {
      const int pixel = wt_window_source(&window->y, y, tap_y) * window->x.source +
                        wt_window_source(&window->x, outputs.first, tap_x);
      sum_products(d_weights + (tap_y * window->x.taps + tap_x) * channels, source + pixel * channels,
                   d_out_row + outputs.first * channels, (terms){1}, across, true, channels);
    }
  }
}
