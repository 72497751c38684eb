// Each kernel sweeps one tap along a row at a time, with channels in the vector lanes.
#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

// The output columns whose given tap falls inside the source.
static wt_range outputs_inside(const wt_window_axis *axis, int tap) {
  const int start = wt_window_source(axis, 0, tap);
  const int first = start < 0 ? wt_divide_up(-start, axis->stride) : 0;
  const int end = wt_min(axis->output, wt_divide_up(axis->source - start, axis->stride));
  return (wt_range){first, wt_max(0, end - first)};
}

typedef struct {
  int sums;
  int a;
  int b;
} pixel_steps;

// sums[c] += a[c] * b[c] for each of `pixels`, every pointer moving by its own step.
static void accumulate_products(float *sums, const float *a, const float *b, pixel_steps steps, int pixels,
                                int channels) {
  for (int pixel = 0; pixel < pixels; pixel++) {
    float *sum = sums + pixel * steps.sums;
    const float *left = a + pixel * steps.a;
    const float *right = b + pixel * steps.b;
    int c = 0;
    for (; c + LANES <= channels; c += LANES) {
      store(sum + c, multiply_add(load(left + c), load(right + c), load(sum + c)));
    }
    for (; c < channels; c++) {
      sum[c] += left[c] * right[c];
    }
  }
}

// Where one tap's sweep starts in the source row, the output row and the weights.
typedef struct {
  int source;
  int output;
  int weight;
  int pixels;
} sweep;

static sweep sweep_of(const wt_window *window, int tap_y, int tap_x) {
  const wt_range outputs = outputs_inside(&window->x, tap_x);
  if (outputs.count == 0) {
    return (sweep){0};
  }
  return (sweep){
      .source = wt_window_source(&window->x, outputs.first, tap_x) * window->channels,
      .output = outputs.first * window->channels,
      .weight = (tap_y * window->x.taps + tap_x) * window->channels,
      .pixels = outputs.count,
  };
}

static const float *source_row(const float *source, const wt_window *window, int y, int tap_y) {
  return source + wt_window_source(&window->y, y, tap_y) * window->x.source * window->channels;
}

void wt_depthwise_forward(float *out_row, const float *source, const float *weights, const wt_window *window, int y) {
  const int channels = window->channels;
  const pixel_steps steps = {channels, window->x.stride * channels, 0};
  const wt_range taps = wt_window_taps_inside(&window->y, y);
  fill_floats(out_row, 0, window->x.output * channels);
  for (int tap_y = taps.first; tap_y < taps.first + taps.count; tap_y++) {
    const float *row = source_row(source, window, y, tap_y);
    for (int tap_x = 0; tap_x < window->x.taps; tap_x++) {
      const sweep at = sweep_of(window, tap_y, tap_x);
      accumulate_products(out_row + at.output, row + at.source, weights + at.weight, steps, at.pixels, channels);
    }
  }
}

void wt_depthwise_backward(float *d_source_row, const float *d_out, const float *weights, const wt_window *window,
                           int y) {
  const int channels = window->channels;
  const pixel_steps steps = {window->x.stride * channels, channels, 0};
  fill_floats(d_source_row, 0, window->x.source * channels);
  for (int tap_y = 0; tap_y < window->y.taps; tap_y++) {
    const int out_y = wt_window_output(&window->y, y, tap_y);
    for (int tap_x = 0; out_y >= 0 && tap_x < window->x.taps; tap_x++) {
      const sweep at = sweep_of(window, tap_y, tap_x);
      const float *row = d_out + out_y * window->x.output * channels;
      accumulate_products(d_source_row + at.source, row + at.output, weights + at.weight, steps, at.pixels, channels);
    }
  }
}

void wt_depthwise_weight_gradient(float *d_weights, const float *d_out_row, const float *source,
                                  const wt_window *window, int y) {
  const int channels = window->channels;
  const pixel_steps steps = {0, window->x.stride * channels, channels};
  const wt_range taps = wt_window_taps_inside(&window->y, y);
  for (int tap_y = taps.first; tap_y < taps.first + taps.count; tap_y++) {
    const float *row = source_row(source, window, y, tap_y);
    for (int tap_x = 0; tap_x < window->x.taps; tap_x++) {
      const sweep at = sweep_of(window, tap_y, tap_x);
      accumulate_products(d_weights + at.weight, row + at.source, d_out_row + at.output, steps, at.pixels, channels);
    }
  }
}
