#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

typedef struct {
  int tap_y;
  int tap_x;
  int channel;
} column_position;

static inline bool inside(int position, int size) {
  return (unsigned)position < (unsigned)size;
}

// One row of the im2col block, for the window whose first tap is at (top, left).
static inline void gather_row(float *out, const float *image, const wt_window *window, int top, int left,
                              column_position at, int count) {
  const int channels = window->channels;
  // When a row of taps lies side by side in memory, it is one run. That matters most with few channels.
  const bool contiguous = window->x.dilation == 1 && window->pixel_stride == channels && left >= 0 &&
                          left + window->x.taps <= window->x.source;
  while (count > 0) {
    const int y = top + at.tap_y * window->y.dilation;
    const int x = left + at.tap_x * window->x.dilation;
    const int taps = contiguous ? window->x.taps - at.tap_x : 1;
    const int run = wt_min(taps * channels - at.channel, count);
    if (inside(y, window->y.source) && inside(x, window->x.source)) {
      copy_floats(out, image + (y * window->x.source + x) * window->pixel_stride + at.channel, run);
    } else {
      fill_floats(out, 0, run);
    }
    out += run;
    count -= run;
    at.channel = 0;
    at.tap_x += taps;
    if (at.tap_x == window->x.taps) {
      at.tap_x = 0;
      at.tap_y++;
    }
  }
}

void wt_window_gather(float *out, int out_stride, const float *source, const wt_window *window, wt_range pixels,
                      wt_range columns) {
  const wt_window geometry = *window; // a copy, which stores to `out` cannot alias
  const int tap = columns.first / geometry.channels;
  const column_position start = {tap / geometry.x.taps, tap % geometry.x.taps, columns.first % geometry.channels};
  const int image_size = geometry.y.source * geometry.x.source * geometry.pixel_stride;

  int x = pixels.first % geometry.x.output;
  int y = pixels.first / geometry.x.output % geometry.y.output;
  const float *image = source + pixels.first / geometry.x.output / geometry.y.output * image_size;
  for (int i = 0; i < pixels.count; i++, out += out_stride) {
    gather_row(out, image, &geometry, wt_window_source(&geometry.y, y, 0), wt_window_source(&geometry.x, x, 0), start,
               columns.count);
    if (++x == geometry.x.output) {
      x = 0;
      if (++y == geometry.y.output) {
        y = 0;
        image += image_size;
      }
    }
  }
}
