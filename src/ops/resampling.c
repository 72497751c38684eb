// Resizing and padding of [height, width, channels].
//
// resize takes `size`, `nearest` and `alignCorners`. It is PyTorch's interpolation without antialiasing; nearest with
// aligned corners, which PyTorch lacks, is TensorFlow's. pad takes `padding`, `mode` and `value`.
#include "ops/resampling.h"

#include "ops/families.h"

static wt_resampling_axis axis_of(const wt_call *call, int index) {
  const wt_resizing *resizing = &call->fusion.resizing;
  const int *widths = call->fusion.padding.widths + 2 * index;
  const int stored = call->in[0].shape.dims[index];
  const int resized = resizing->size[index] > 0 ? resizing->size[index] : stored;
  wt_resampling_axis axis = {stored, resized, widths[0], widths[0] + resized + widths[1]};
  if (resizing->aligns_corners) {
    axis.scale = (float)(stored - 1) / (float)wt_max(resized - 1, 1);
    axis.offset = resizing->is_nearest ? 0.5F : 0;
  } else {
    axis.scale = (float)stored / (float)resized;
    axis.shift = resizing->is_nearest ? 0 : 0.5F;
    axis.offset = -axis.shift;
  }
  return axis;
}

static bool check_mirror(const wt_call *call, const wt_resampling_axis *axis, const char *measure, wt_status *status) {
  const wt_pad_mode mode = call->fusion.padding.mode;
  const int widest = wt_max(axis->before, axis->resampled - axis->resized - axis->before);
  const int most = mode == WT_PAD_REFLECT ? axis->resized - 1 : axis->resized;
  return mode == WT_PAD_CONSTANT || widest <= most ||
         wt_reject(call, status, "cannot mirror %d pixels of an image that is %d %s. Pad by at most %d", widest,
                   axis->resized, measure, most);
}

bool wt_resampling_rule(const wt_call *call, wt_resampling *resampling, wt_shape *resampled, wt_status *status) {
  *resampling = (wt_resampling){
      .y = axis_of(call, 0),
      .x = axis_of(call, 1),
      .is_nearest = call->fusion.resizing.is_nearest,
      .mode = call->fusion.padding.mode,
      .fill = call->fusion.padding.value,
      .pixel_stride = wt_width(&call->in[0].shape),
  };
  *resampled = (wt_shape){
      call->in[0].shape.batch, 3, {resampling->y.resampled, resampling->x.resampled, resampling->pixel_stride}};
  return check_mirror(call, &resampling->y, "high", status) && check_mirror(call, &resampling->x, "wide", status);
}

// The two ops leave their settings in the call's `fusion`, from where a convolution can take them.

static bool read_resizing(wt_call *call, wt_status *status) {
  wt_resizing *resizing = &call->fusion.resizing;
  resizing->is_nearest = wt_attribute_or(call, "nearest", 0) != 0;
  resizing->aligns_corners = wt_attribute_or(call, "alignCorners", 0) != 0;
  return wt_read_integers(call, "size", resizing->size, 2, 1, status) &&
         (resizing->size[0] > 0 || wt_reject(call, status, "needs a size"));
}

static bool read_padding(wt_call *call, wt_status *status) {
  wt_padding *padding = &call->fusion.padding;
  int mode = WT_PAD_CONSTANT;
  if (!wt_read_integers(call, "padding", padding->widths, 4, 0, status) ||
      !wt_read_integers(call, "mode", &mode, 1, 0, status)) {
    return false;
  }
  if (mode > WT_PAD_SYMMETRIC) {
    return wt_reject(call, status, "has no mode %d", mode);
  }
  padding->mode = mode;
  padding->value = (float)wt_attribute_or(call, "value", 0);
  return true;
}

static bool shape(wt_call *call, wt_status *status) {
  return wt_expect_rank(call, 0, 3, 3, status) &&
         (call->op->variant == WT_RESIZE ? read_resizing(call, status) : read_padding(call, status)) &&
         wt_resampling_rule(call, &call->settings.resampling, &call->out.shape, status);
}

const wt_rules WT_RESAMPLING_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
};
