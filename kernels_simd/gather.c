#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

enum {
  SHORT_RUN = 32 // of floats
};

typedef struct {
  int tap_y;
  int tap_x;
  int channel;
} column_position;

// One row of the im2col block, for the window whose first tap is at (top, left).
static inline void gather_row(float *out, const float *image, const wt_view *view, int top, int left,
                              column_position at, int count) {
  const wt_window *window = &view->window;
  const wt_resampling *resampling = &view->resampling;
  const bool resizes = wt_resampling_resizes(resampling);
  // When a row of taps lies side by side in memory, it is one run. That matters most with few channels.
  const bool contiguous = !resizes && window->x.dilation == 1 && resampling->pixel_stride == window->channels &&
                          left >= resampling->x.before &&
                          left - resampling->x.before + window->x.taps <= resampling->x.stored;
  while (count > 0) {
    const int y = top + at.tap_y * window->y.dilation;
    const int x = left + at.tap_x * window->x.dilation;
    const int taps = contiguous ? window->x.taps - at.tap_x : 1;
    const int run = wt_min(taps * window->channels - at.channel, count);
    const int row = y - resampling->y.before;
    const int column = x - resampling->x.before;
    if (!resizes && wt_is_below(row, resampling->y.stored) && wt_is_below(column, resampling->x.stored)) {
      copy_floats(out, image + (row * resampling->x.stored + column) * resampling->pixel_stride + at.channel, run);
    } else if (wt_is_below(y, resampling->y.resampled) && wt_is_below(x, resampling->x.resampled)) {
      const float *pixel =
          wt_resampling_pixel(out, image + at.channel, resampling, wt_resampling_blend(resampling, &resampling->y, y),
                              wt_resampling_blend(resampling, &resampling->x, x), run);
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

// For neighbouring windows, a row of taps that lies side by side in memory. The last vector overlaps the one before.
static inline void copy_taps(float *out, int out_stride, const float *in, int in_stride, int windows, int count) {
  for (int next = 0; next < count; next += LANES) {
    const int at = wt_max(wt_min(next, count - LANES), 0);
    const float *from = in + at;
    for (float *to = out + at, *end = to + windows * out_stride; to < end; to += out_stride, from += in_stride) {
      store_up_to(to, load_up_to(from, count), count);
    }
  }
}

void wt_window_gather(float *restrict out, int out_stride, const wt_view *view, wt_range pixels, wt_range columns) {
  const wt_window *window = &view->window;
  const int tap = columns.first / window->channels;
  const column_position start = {tap / window->x.taps, tap % window->x.taps, columns.first % window->channels};
  const int image_size = wt_resampling_image_size(&view->resampling);
  // A network's first layer has few channels, and nearly all its windows lie wholly inside the image.
  const int run = window->x.taps * window->channels;
  const int row_size = window->x.source * window->channels;
  const bool takes_whole_windows =
      columns.count == window->y.taps * run && run <= SHORT_RUN && window->y.dilation == 1 && window->x.dilation == 1 &&
      view->resampling.pixel_stride == window->channels && wt_resampling_is_identity(&view->resampling);
  const int tops = takes_whole_windows ? wt_max(window->y.source - window->y.taps + 1, 0) : 0;
  const int lefts = wt_max(window->x.source - window->x.taps + 1, 0);

  int x = pixels.first % window->x.output;
  int y = pixels.first / window->x.output % window->y.output;
  const float *image = view->images + pixels.first / window->x.output / window->y.output * image_size;
  for (int wanted = pixels.count; wanted > 0;) {
    const int top = wt_window_source(&window->y, y, 0);
    const int left = wt_window_source(&window->x, x, 0);
    int windows = 1;
    if (wt_is_below(top, tops) && wt_is_below(left, lefts)) {
      windows = wt_min(wt_min(wt_divide_up(lefts - left, window->x.stride), window->x.output - x), wanted);
      const float *in = image + top * row_size + left * window->channels;
      for (int done = 0; done < columns.count; done += run, in += row_size) {
        copy_taps(out + done, out_stride, in, window->x.stride * window->channels, windows, run);
      }
    } else {
      gather_row(out, image, view, top, left, start, columns.count);
    }
    wanted -= windows;
    out += windows * out_stride;
    x += windows;
    if (x == window->x.output) {
      x = 0;
      if (++y == window->y.output) {
        y = 0;
        image += image_size;
      }
    }
  }
}
