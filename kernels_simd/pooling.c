// Pooling windows have no dilation, and each has at least one tap inside the image.
#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

#include <math.h>
#include <stddef.h>

enum {
  POOLED_VECTORS = 4
};

// The taps of one output pixel that fall inside the image.
typedef struct {
  const float *corner;
  wt_range rows;
  wt_range columns;
} patch;

static inline patch patch_at(const float *source, const wt_window *window, int y, int x) {
  const wt_range rows = wt_window_taps_inside(&window->y, y);
  const wt_range columns = wt_window_taps_inside(&window->x, x);
  const int top = wt_window_source(&window->y, y, rows.first);
  const int left = wt_window_source(&window->x, x, columns.first);
  return (patch){source + (top * window->x.source + left) * window->channels, rows, columns};
}

// Does `vectors` of one pixel's channels, the last of which has `left` or more. Taps only grow, so the latest winner is
// the largest.
__attribute__((always_inline)) static inline void
pool_largest(float *out, int32_t *winners, patch taps, const wt_window *window, f32x4 floor, int vectors, int left) {
  const int first_tap = taps.rows.first * window->x.taps + taps.columns.first;
  f32x4 best[POOLED_VECTORS];
  i32x4 winner[POOLED_VECTORS];
#pragma unroll
  for (int i = 0; i < vectors; i++) {
    best[i] = floor;
    winner[i] = (i32x4){0};
  }
  for (int row = 0; row < taps.rows.count; row++) {
    for (int column = 0; column < taps.columns.count; column++) {
      const float *pixel = taps.corner + (row * window->x.source + column) * window->channels;
      const i32x4 tap = (i32x4)wasm_i32x4_splat(first_tap + row * window->x.taps + column + 1);
#pragma unroll
      for (int i = 0; i < vectors; i++) {
        const f32x4 value = load_up_to(pixel + i * LANES, left);
        winner[i] = (i32x4)wasm_i32x4_max((v128_t)winner[i], (v128_t)(tap & (value > best[i])));
        // NOLINTNEXTLINE(misc-redundant-expression): a NaN must show
        best[i] = (f32x4)((i32x4)at_least(best[i], value) | (value != value));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < vectors; i++) {
    store_up_to(out + i * LANES, best[i], left);
    if (winners) {
      store_up_to((float *)winners + i * LANES, (f32x4)(winner[i] - 1), left);
    }
  }
}

void wt_max_pool_forward(float *out_row, int32_t *winners_row, const float *source, const wt_window *window,
                         bool rectifies, int y) {
  const wt_window geometry = *window; // a copy, which stores cannot alias
  const f32x4 floor = splat(rectifies ? 0 : -INFINITY);
  for (int x = 0; x < geometry.x.output; x++) {
    patch taps = patch_at(source, &geometry, y, x);
    for (int c = 0; c < geometry.channels;) {
      const int at = x * geometry.channels + c;
      int32_t *winners = winners_row ? winners_row + at : NULL;
      const int vectors = geometry.channels - c >= POOLED_VECTORS * LANES ? POOLED_VECTORS : 1;
      if (vectors == POOLED_VECTORS) {
        pool_largest(out_row + at, winners, taps, &geometry, floor, POOLED_VECTORS, LANES);
      } else {
        pool_largest(out_row + at, winners, taps, &geometry, floor, 1, geometry.channels - c);
      }
      c += vectors * LANES;
      taps.corner += vectors * LANES;
    }
  }
}

static float average_share(const wt_window *window, bool count_padding, int y, int x) {
  const int rows = count_padding ? window->y.taps : wt_window_taps_inside(&window->y, y).count;
  const int columns = count_padding ? window->x.taps : wt_window_taps_inside(&window->x, x).count;
  return 1 / (float)(rows * columns);
}

void wt_average_pool_forward(float *out_row, const float *source, const wt_window *window, bool count_padding, int y) {
  const int channels = window->channels;
  const int row_stride = window->x.source * channels;
  for (int x = 0; x < window->x.output; x++) {
    const patch taps = patch_at(source, window, y, x);
    const float share = average_share(window, count_padding, y, x);
    for (int c = 0; c < channels; c += LANES) {
      f32x4 sum = splat(0);
      for (int row = 0; row < taps.rows.count; row++) {
        for (int column = 0; column < taps.columns.count; column++) {
          sum += load_up_to(taps.corner + row * row_stride + column * channels + c, channels - c);
        }
      }
      store_up_to(out_row + x * channels + c, sum * share, channels - c);
    }
  }
}

// Hands every output's gradient to its taps in one source row: to the winner if there are winners, or else in shares.
static inline void spread_gradient(float *d_source_row, const float *d_out, const int32_t *winners,
                                   const wt_window *given, bool count_padding, int y) {
  const wt_window geometry = *given; // a copy, which stores cannot alias
  const wt_window *window = &geometry;
  const int channels = window->channels;
  fill_floats(d_source_row, 0, window->x.source * channels);
  for (int tap_y = 0; tap_y < window->y.taps; tap_y++) {
    const int out_y = wt_window_output(&window->y, y, tap_y);
    for (int x = 0; out_y >= 0 && x < window->x.output; x++) {
      const int pixel = (out_y * window->x.output + x) * channels;
      const float share = winners ? 1 : average_share(window, count_padding, out_y, x);
      const wt_range taps = wt_window_taps_inside(&window->x, x);
      for (int tap_x = taps.first; tap_x < taps.first + taps.count; tap_x++) {
        float *d_source = d_source_row + wt_window_source(&window->x, x, tap_x) * channels;
        const i32x4 tap = (i32x4)wasm_i32x4_splat(tap_y * window->x.taps + tap_x);
        int c = 0;
        for (; winners && c + LANES <= channels; c += LANES) {
          const i32x4 has_won = (i32x4)load((const float *)winners + pixel + c) == tap;
          store(d_source + c, load(d_source + c) + keep(has_won, load(d_out + pixel + c)));
        }
        for (; c < channels; c += LANES) {
          const int left = channels - c;
          const f32x4 gradient = load_up_to(d_out + pixel + c, left);
          const f32x4 part = winners
                                 ? keep((i32x4)load_up_to((const float *)winners + pixel + c, left) == tap, gradient)
                                 : gradient * share;
          store_up_to(d_source + c, load_up_to(d_source + c, left) + part, left);
        }
      }
    }
  }
}

void wt_max_pool_backward(float *d_source_row, const float *d_out, const int32_t *winners, const wt_window *window,
                          int y) {
  spread_gradient(d_source_row, d_out, winners, window, false, y);
}

void wt_average_pool_backward(float *d_source_row, const float *d_out, const wt_window *window, bool count_padding,
                              int y) {
  spread_gradient(d_source_row, d_out, NULL, window, count_padding, y);
}
