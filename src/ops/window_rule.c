#include "ops/window_rule.h"

enum {
  HEIGHT,
  WIDTH,
  CHANNELS
};

enum {
  LONGEST_SIDE = 1 << 20
};

static double reach_of(const wt_window_axis *axis) {
  return (axis->taps - 1.0) * axis->dilation + 1;
}

static bool place_axis(wt_window_axis *axis, bool same, int before, int after) {
  const double reach = reach_of(axis);
  if (reach > LONGEST_SIDE) {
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

typedef struct {
  int strides[2];
  int dilation[2];
  int padding[4];
  bool same;
} settings;

static bool read_settings(const wt_call *call, settings *read, wt_status *status) {
  *read = (settings){.same = wt_attribute_value(call, "same") != 0};
  return wt_read_integers(call, "strides", read->strides, 2, 1, status) &&
         wt_read_integers(call, "dilation", read->dilation, 2, 1, status) &&
         wt_read_integers(call, "padding", read->padding, 4, 0, status);
}

bool wt_window_rule(wt_call *call, const wt_shape *image, const int taps[2], wt_window *window, wt_status *status) {
  settings set;
  if (!read_settings(call, &set, status)) {
    return false;
  }
  *window = (wt_window){
      .y = {.source = image->dims[HEIGHT], .taps = taps[0], .stride = set.strides[0], .dilation = set.dilation[0]},
      .x = {.source = image->dims[WIDTH], .taps = taps[1], .stride = set.strides[1], .dilation = set.dilation[1]},
      .channels = image->dims[CHANNELS],
  };
  if (!place_axis(&window->y, set.same, set.padding[0], set.padding[1]) ||
      !place_axis(&window->x, set.same, set.padding[2], set.padding[3])) {
    return wt_reject(call, status, "has a window of %s x %s, which does not fit images of shape %s",
                     wt_number_describe(reach_of(&window->y)).text, wt_number_describe(reach_of(&window->x)).text,
                     wt_shape_describe(image).text);
  }
  call->out.shape = *image;
  call->out.shape.dims[HEIGHT] = window->y.output;
  call->out.shape.dims[WIDTH] = window->x.output;
  return true;
}

bool wt_transposed_window_rule(wt_call *call, const int taps[2], wt_window *window, wt_status *status) {
  settings set;
  int extra[2] = {0, 0};
  if (!read_settings(call, &set, status) || !wt_read_integers(call, "outputPadding", extra, 2, 0, status)) {
    return false;
  }
  wt_shape image = call->in[0].shape;
  for (int axis = HEIGHT; axis <= WIDTH; axis++) {
    const double stride = set.strides[axis];
    const double reach = reach_of(&(wt_window_axis){.taps = taps[axis], .dilation = set.dilation[axis]});
    const double cut = set.padding[2 * axis] + set.padding[2 * axis + 1];
    const double size =
        set.same ? image.dims[axis] * stride : (image.dims[axis] - 1) * stride + reach - cut + extra[axis];
    if (extra[axis] >= stride) {
      return wt_reject(call, status, "needs an outputPadding below its strides");
    }
    if (size < 1 || size > LONGEST_SIDE) {
      return wt_reject(call, status, "would give images with a side of %s", wt_number_describe(size).text);
    }
    image.dims[axis] = (int)size;
  }
  const bool fits = wt_window_rule(call, &image, taps, window, status);
  call->out.shape = image;
  return fits;
}
