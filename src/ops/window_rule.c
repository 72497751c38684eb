#include "ops/window_rule.h"

enum {
  HEIGHT,
  WIDTH,
  CHANNELS
};

static double reach_of(const wt_window_axis *axis) {
  return (axis->taps - 1.0) * axis->dilation + 1;
}

static bool place_axis(wt_window_axis *axis, bool same, int before, int after) {
  const double reach = reach_of(axis);
  if (reach > 1 << 20) {
    return false;
  }
  if (same) {
    // As TensorFlow has it: an odd amount of padding puts the extra pixel at the end.
    axis->output = wt_divide_up(axis->source, axis->stride);
    axis->origin = -(wt_max(0, (axis->output - 1) * axis->stride + (int)reach - axis->source) / 2);
    return true;
  }
  const int room = axis->source + before + after - (int)reach;
  axis->output = room / axis->stride + 1;
  axis->origin = -before;
  return room >= 0;
}

bool wt_window_rule(wt_call *call, const int taps[2], wt_window *window, wt_status *status) {
  int strides[2] = {1, 1};
  int dilation[2] = {1, 1};
  int padding[4] = {0};
  if (!wt_read_integers(call, "strides", strides, 2, 1, status) ||
      !wt_read_integers(call, "dilation", dilation, 2, 1, status) ||
      !wt_read_integers(call, "padding", padding, 4, 0, status)) {
    return false;
  }
  const wt_shape *image = &call->in[0].shape;
  *window = (wt_window){
      .y = {.source = image->dims[HEIGHT], .taps = taps[0], .stride = strides[0], .dilation = dilation[0]},
      .x = {.source = image->dims[WIDTH], .taps = taps[1], .stride = strides[1], .dilation = dilation[1]},
      .channels = image->dims[CHANNELS],
      .pixel_stride = image->dims[CHANNELS],
  };
  const bool same = wt_attribute_or(call, "same", 0) != 0;
  if (!place_axis(&window->y, same, padding[0], padding[1]) || !place_axis(&window->x, same, padding[2], padding[3])) {
    return wt_reject(call, status, "has a window of %.0f x %.0f, which does not fit images of shape %s",
                     reach_of(&window->y), reach_of(&window->x), wt_shape_describe(image).text);
  }
  call->out.shape = *image;
  call->out.shape.dims[HEIGHT] = window->y.output;
  call->out.shape.dims[WIDTH] = window->x.output;
  return true;
}

static int rows_per_tile(const wt_shape *image, int cost) {
  return wt_max(1, 16 * WT_TILE_ELEMENTS / cost / wt_shape_span(image, WIDTH, image->rank));
}

int wt_image_row_tiles(const wt_shape *image, int cost) {
  return wt_divide_up(wt_batch(image) * image->dims[HEIGHT], rows_per_tile(image, cost));
}

wt_range wt_image_row_tile(const wt_shape *image, int cost, int tile) {
  return wt_piece(tile, rows_per_tile(image, cost), wt_batch(image) * image->dims[HEIGHT]);
}
