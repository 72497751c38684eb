// The gather, depthwise and pooling kernels, over random windows and every channel count around two vectors.
#include "kernels_simd/window.h"
#include "tests/c/support/check.h"

static wt_window_axis random_axis(bool for_pooling) {
  wt_window_axis axis = {.taps = 1 + random_below(3), .stride = 1 + random_below(3)};
  axis.dilation = for_pooling ? 1 : 1 + random_below(2);
  const int reach = (axis.taps - 1) * axis.dilation + 1;
  const int most_padding = for_pooling ? reach - 1 : reach + 1;
  axis.origin = -random_below(most_padding + 1);
  const int padding = random_below(most_padding + 1) - axis.origin;
  axis.source = wt_max(1, reach - padding) + random_below(5);
  axis.output = (axis.source + padding - reach) / axis.stride + 1;
  return axis;
}

static wt_window random_window(const char *kernel, int number, bool for_pooling) {
  begin_case("%s %d", kernel, number);
  const int channels = 1 + number % 9;
  const wt_window_axis y = random_axis(for_pooling);
  const wt_window_axis x = random_axis(for_pooling);
  begin_part("%d x %d x %d, taps %d x %d, strides %d x %d, dilation %d x %d, origin %d x %d", y.source, x.source,
             channels, y.taps, x.taps, y.stride, x.stride, y.dilation, x.dilation, y.origin, x.origin);
  return (wt_window){y, x, channels};
}

// The source pixel that a tap of an output pixel reads, through the whole batch, or -1 in the padding.
static int source_of(const wt_window *window, int pixel, int tap) {
  const wt_window_axis *down = &window->y;
  const wt_window_axis *across = &window->x;
  const int row = pixel / across->output;
  const int y = down->origin + row % down->output * down->stride + tap / across->taps * down->dilation;
  const int x = across->origin + pixel % across->output * across->stride + tap % across->taps * across->dilation;
  const bool inside = y >= 0 && y < down->source && x >= 0 && x < across->source;
  return inside ? (row / down->output * down->source + y) * across->source + x : -1;
}

static void check_gather(int number) {
  wt_window window = random_window("gather", number, false);
  const int pixel_stride = window.channels + random_below(2);
  window.x.dilation *= random_below(4) ? 1 : -1;
  const int all_pixels = 2 * window.y.output * window.x.output;
  const int all_columns = window.y.taps * window.x.taps * window.channels;
  const float *source = random_floats(2 * window.y.source * window.x.source * pixel_stride, 1, 2);
  wt_range pixels = {random_below(all_pixels)};
  wt_range columns = {random_below(all_columns)};
  pixels.count = 1 + random_below(all_pixels - pixels.first);
  columns.count = 1 + random_below(all_columns - columns.first);

  float *out = poisoned_floats(pixels.count * columns.count);
  const wt_view view = {source, wt_identity_resampling(window.y.source, window.x.source, pixel_stride), window};
  wt_window_gather(out, columns.count, &view, pixels, columns);
  for (int i = 0; i < pixels.count * columns.count; i++) {
    const int column = columns.first + i % columns.count;
    const int from = source_of(&window, pixels.first + i / columns.count, column / window.channels);
    CHECK(out[i] == (from < 0 ? 0 : source[from * pixel_stride + column % window.channels]));
  }
}

// One image on its way through a kernel and back.
typedef struct {
  int taps;
  int source_row;
  int out_row;
  int source_size;
  int out_size;
  float *source;
  float *d_out;
  float *out;
  float *d_source;
  double *expected_out;
  double *expected_d_source;
} passes;

static passes passes_of(const wt_window *window) {
  passes run = {window->y.taps * window->x.taps, window->x.source * window->channels,
                window->x.output * window->channels};
  run.source_size = window->y.source * run.source_row;
  run.out_size = window->y.output * run.out_row;
  run.source = random_floats(run.source_size, -2, -0.5); // below zero, so that padding taken for a value wins
  run.d_out = random_floats(run.out_size, 0.5, 2);
  run.out = poisoned_floats(run.out_size);
  run.d_source = poisoned_floats(run.source_size);
  run.expected_out = zeroed(run.out_size * sizeof(double));
  run.expected_d_source = zeroed(run.source_size * sizeof(double));
  return run;
}

static void expect_product(passes *run, int output, int source, double weight) {
  run->expected_out[output] += weight * run->source[source];
  run->expected_d_source[source] += weight * run->d_out[output];
}

static void check_passes(const passes *run) {
  CHECK(all_close(run->out, run->expected_out, run->out_size, 1e-6));
  CHECK(all_close(run->d_source, run->expected_d_source, run->source_size, 1e-6));
}

// The pass to the images is the same sum over another window, which gemm_ops_test.c checks.
static void check_depthwise(int number) {
  wt_window window = random_window("depthwise", number, false);
  const int channels = window.channels += number % 5 * 8;
  const int pixels = window.y.output * window.x.output;
  passes run = passes_of(&window);
  const float *weights = random_floats(run.taps * channels, 0.5, 2);
  float *d_weights = poisoned_floats(run.taps * channels);

  const wt_view view = {run.source, wt_identity_resampling(window.y.source, window.x.source, channels), window};
  const float **list = (const float **)zeroed(pixels * run.taps * sizeof(float *));
  wt_window_list_taps(list, &view, (wt_range){0, pixels}, zeroed(channels * sizeof(float)));
  float **outs = (float **)zeroed(wt_max(pixels, run.taps) * sizeof(float *));
  for (int i = 0; i < pixels; i++) {
    outs[i] = run.out + i * channels;
  }
  wt_depthwise_sum(&(wt_depthwise_sums){outs, pixels, run.taps, list, run.taps, 1, weights, channels}, 32);
  for (int i = 0; i < run.taps; i++) {
    outs[i] = d_weights + i * channels;
  }
  wt_depthwise_sum(&(wt_depthwise_sums){outs, run.taps, pixels, list, 1, run.taps, run.d_out, channels}, 16);

  double *expected_d_weights = zeroed(run.taps * channels * sizeof(double));
  for (int i = 0; i < run.out_size; i++) {
    for (int tap = 0; tap < run.taps; tap++) {
      const int from = source_of(&window, i / channels, tap) * channels + i % channels;
      if (from >= 0) {
        expect_product(&run, i, from, weights[tap * channels + i % channels]);
        expected_d_weights[tap * channels + i % channels] += (double)run.d_out[i] * run.source[from];
      }
    }
  }
  CHECK(all_close(run.out, run.expected_out, run.out_size, 1e-6));
  CHECK(all_close(d_weights, expected_d_weights, run.taps * channels, 1e-6));
}

static void check_max_pool(int number) {
  const wt_window window = random_window("max pool", number, true);
  const int channels = window.channels;
  passes run = passes_of(&window);
  for (int i = 0; i < run.source_size; i++) {
    run.source[i] = floorf(2 * run.source[i]); // for ties, which the first must win
  }
  int32_t *winners = zeroed(run.out_size * sizeof(int32_t));
  for (int y = 0; y < window.y.output; y++) {
    wt_max_pool_forward(run.out + y * run.out_row, winners + y * run.out_row, run.source, &window, false, y);
  }
  for (int y = 0; y < window.y.source; y++) {
    wt_max_pool_backward(run.d_source + y * run.source_row, run.d_out, winners, &window, y);
  }
  for (int i = 0; i < run.out_size; i++) {
    int best = -1;
    for (int tap = 0; tap < run.taps; tap++) {
      const int from = source_of(&window, i / channels, tap) * channels + i % channels;
      best = from >= 0 && (best < 0 || run.source[from] > run.source[best]) ? from : best;
    }
    expect_product(&run, i, best, 1);
  }
  check_passes(&run);

  run.source[0] = NAN;
  wt_max_pool_forward(run.out, NULL, run.source, &window, false, 0);
  CHECK(isnan(run.out[0]));
}

static void check_average_pool(int number, bool count_padding) {
  const wt_window window = random_window("average pool", number, true);
  const int channels = window.channels;
  passes run = passes_of(&window);
  for (int y = 0; y < window.y.output; y++) {
    wt_average_pool_forward(run.out + y * run.out_row, run.source, &window, count_padding, y);
  }
  for (int y = 0; y < window.y.source; y++) {
    wt_average_pool_backward(run.d_source + y * run.source_row, run.d_out, &window, count_padding, y);
  }
  for (int i = 0; i < run.out_size; i++) {
    int counted = 0;
    for (int tap = 0; tap < run.taps; tap++) {
      counted += count_padding || source_of(&window, i / channels, tap) >= 0;
    }
    for (int tap = 0; tap < run.taps; tap++) {
      const int from = source_of(&window, i / channels, tap) * channels + i % channels;
      if (from >= 0) {
        expect_product(&run, i, from, 1.0 / counted);
      }
    }
  }
  check_passes(&run);
}

int main(void) {
  for (int number = 0; number < 900; number++) {
    check_gather(number);
    check_depthwise(number);
    check_max_pool(number);
    check_average_pool(number, number % 2);
  }
}
