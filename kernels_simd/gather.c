#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

typedef struct {
  int tap_y;
  int tap_x;
  int channel;
} column_position;

// One row of the im2col block, for the window whose first tap is at (top, left).
static inline void gather_row(float *out, const float *image, const wt_view *view, int top, int left,
                              column_position at, int count) {
  const wt_window *window = &view->window;
  const wt_lens *lens = &view->lens;
  const bool resizes = wt_lens_resizes(lens);
  // When a row of taps lies side by side in memory, it is one run. That matters most with few channels.
  const bool contiguous = !resizes && window->x.dilation == 1 && lens->pixel_stride == window->channels &&
                          left >= lens->x.before && left - lens->x.before + window->x.taps <= lens->x.stored;
  while (count > 0) {
    const int y = top + at.tap_y * window->y.dilation;
    const int x = left + at.tap_x * window->x.dilation;
    const int taps = contiguous ? window->x.taps - at.tap_x : 1;
    const int run = wt_min(taps * window->channels - at.channel, count);
    const int row = y - lens->y.before;
    const int column = x - lens->x.before;
    if (!resizes && wt_is_below(row, lens->y.stored) && wt_is_below(column, lens->x.stored)) {
      copy_floats(out, image + (row * lens->x.stored + column) * lens->pixel_stride + at.channel, run);
    } else if (wt_is_below(y, lens->y.seen) && wt_is_below(x, lens->x.seen)) {
      const float *pixel = wt_lens_pixel(out, image + at.channel, lens, wt_lens_blend(lens, &lens->y, y),
                                         wt_lens_blend(lens, &lens->x, x), run);
      copy_floats(out, pixel, pixel == out ? 0 : run);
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

void wt_window_gather(float *restrict out, int out_stride, const wt_view *view, wt_range pixels, wt_range columns) {
  const wt_window *window = &view->window;
  const int tap = columns.first / window->channels;
  const column_position start = {tap / window->x.taps, tap % window->x.taps, columns.first % window->channels};
  const int image_size = wt_lens_image_size(&view->lens);

  int x = pixels.first % window->x.output;
  int y = pixels.first / window->x.output % window->y.output;
  const float *image = view->images + pixels.first / window->x.output / window->y.output * image_size;
  for (int i = 0; i < pixels.count; i++, out += out_stride) {
    gather_row(out, image, view, wt_window_source(&window->y, y, 0), wt_window_source(&window->x, x, 0), start,
               columns.count);
    if (++x == window->x.output) {
      x = 0;
      if (++y == window->y.output) {
        y = 0;
        image += image_size;
      }
    }
  }
}
