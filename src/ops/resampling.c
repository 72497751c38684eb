// Resizing and padding of [height, width, channels].
//
// resize takes `size`, `nearest` and `alignCorners`. It is PyTorch's interpolation without antialiasing; nearest with
// aligned corners, which PyTorch lacks, is TensorFlow's. pad takes `padding`, `mode` and `value`.
#include "ops/resampling.h"

#include "kernels_simd/vector.h"
#include "ops/families.h"
#include "ops/product.h"
#include "ops/window_rule.h"

#include <math.h>

enum {
  ROW_COST = 8, // beside a copy's, for the size of a tile
  WIDEST_TILE = 256,
};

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

// ---------------------------------------------------------------------------------------------------------------------
// The gradient of the stored images

typedef struct {
  int rows; // of a block
  int columns;
  int channels;
  int down;
  int across;
  int deep; // blocks in one group's channels
} grid;

// How many stored positions make about `count` resampled ones.
static int stored_span(const wt_resampling_axis *axis, int count) {
  return wt_even_piece(axis->stored, (int)fmin((double)count * axis->stored / axis->resized, axis->stored), 2);
}

static grid grid_of(const wt_resampling_gradient *gradient) {
  const wt_resampling *resampling = gradient->resampling;
  const int channels = resampling->pixel_stride / gradient->groups;
  const int side = wt_clamp((int)sqrt(gradient->resampled_pixels), 1, resampling->y.resampled);
  grid blocks = {
      .rows = stored_span(&resampling->y, side),
      .columns = stored_span(&resampling->x, gradient->resampled_pixels / side),
      .channels = wt_even_piece(channels, gradient->widest, 8),
  };
  blocks.down = wt_divide_up(resampling->y.stored, blocks.rows);
  blocks.across = wt_divide_up(resampling->x.stored, blocks.columns);
  blocks.deep = wt_divide_up(channels, blocks.channels);
  return blocks;
}

int wt_resampling_gradient_tiles(const wt_resampling_gradient *gradient) {
  const grid blocks = grid_of(gradient);
  return gradient->groups * blocks.deep * gradient->batch * blocks.down * blocks.across;
}

static bool touches(const wt_resampling *resampling, const wt_resampling_axis *axis, int resampled, wt_range stored) {
  const wt_blend blend = wt_resampling_blend(resampling, axis, resampled);
  return wt_range_has(stored, blend.first) || wt_range_has(stored, blend.second);
}

// Moves on to the next run of resampled positions that touch `stored`, if there is one.
static bool next_run(const wt_resampling *resampling, const wt_resampling_axis *axis, wt_range stored, wt_range *run) {
  *run = (wt_range){run->first + run->count, 0};
  while (run->first < axis->resampled && !touches(resampling, axis, run->first, stored)) {
    run->first++;
  }
  while (touches(resampling, axis, run->first + run->count, stored)) {
    run->count++;
  }
  return run->count > 0;
}

void wt_resampling_gradient_run(const wt_resampling_gradient *gradient, int tile, float *scratch) {
  const wt_resampling *resampling = gradient->resampling;
  const grid blocks = grid_of(gradient);
  const int group_size = resampling->pixel_stride / gradient->groups;
  const int image = tile / blocks.across / blocks.down % gradient->batch;
  const int slab = tile / blocks.across / blocks.down / gradient->batch;
  const wt_range channels = wt_piece(slab % blocks.deep, blocks.channels, group_size);
  const int channel = slab / blocks.deep * group_size + channels.first;
  const wt_area area = {
      wt_piece(tile / blocks.across % blocks.down, blocks.rows, resampling->y.stored),
      wt_piece(tile % blocks.across, blocks.columns, resampling->x.stored),
  };
  const wt_resampling_target target = {
      resampling, gradient->d_images + image * wt_resampling_image_size(resampling) + channel, channels.count, area};

  for (int y = area.rows.first; y < area.rows.first + area.rows.count; y++) {
    float *row = target.d_image + (y * resampling->x.stored + area.columns.first) * resampling->pixel_stride;
    wt_fill_rows(row, area.columns.count, resampling->pixel_stride, NULL, channels.count);
  }
  for (wt_range rows = {0}; next_run(resampling, &resampling->y, area.rows, &rows);) {
    for (wt_range columns = {0}; next_run(resampling, &resampling->x, area.columns, &columns);) {
      gradient->spread(gradient->context, &target, image, channel, (wt_area){rows, columns}, scratch);
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// The two ops. They leave their settings in the call's `fusion`, from where a convolution can take them.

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

static const wt_resampling *resampling_of(const wt_call *call) {
  return (const wt_resampling *)call->plan;
}

static bool shape(wt_call *call, wt_status *status) {
  return wt_expect_rank(call, 0, 3, 3, status) &&
         (call->op->variant == WT_RESIZE ? read_resizing(call, status) : read_padding(call, status)) &&
         wt_resampling_rule(call, (wt_resampling *)call->plan, &call->out.shape, status);
}

static int forward_tiles(const wt_call *call) {
  return wt_image_row_tiles(&call->out.shape, ROW_COST);
}

static void forward_row(float *out, const float *image, const wt_resampling *resampling, int row) {
  const wt_blend y = wt_resampling_blend(resampling, &resampling->y, row);
  for (int x = 0; x < resampling->x.resampled;) {
    // Between its margins, a row that is only padded is one run.
    const int pixels = x == resampling->x.before && !wt_resampling_resizes(resampling) ? resampling->x.stored : 1;
    const int count = pixels * resampling->pixel_stride;
    const float *values =
        wt_resampling_pixel(out, image, resampling, y, wt_resampling_blend(resampling, &resampling->x, x), count);
    if (values != out) {
      wt_copy_strided(out, 1, values, 1, count);
    }
    x += pixels;
    out += count;
  }
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_resampling *resampling = resampling_of(call);
  const wt_range rows = wt_image_row_tile(&call->out.shape, ROW_COST, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    forward_row((float *)call->out.data + row * resampling->x.resampled * resampling->pixel_stride,
                wt_in(call, 0) + row / resampling->y.resampled * wt_resampling_image_size(resampling), resampling,
                row % resampling->y.resampled);
  }
}

static void spread(const void *context, const wt_resampling_target *target, int image, int channel, wt_area resampled,
                   float *scratch) {
  const wt_call *call = context;
  const wt_resampling *resampling = target->resampling;
  for (int row = resampled.rows.first; row < resampled.rows.first + resampled.rows.count; row++) {
    const wt_blend y = wt_resampling_blend(resampling, &resampling->y, row);
    const float *d_row = call->d_out +
                         (image * resampling->y.resampled + row) * resampling->x.resampled * resampling->pixel_stride +
                         channel;
    for (int x = resampled.columns.first; x < resampled.columns.first + resampled.columns.count; x++) {
      wt_resampling_spread(target, d_row + x * resampling->pixel_stride, y,
                           wt_resampling_blend(resampling, &resampling->x, x));
    }
  }
}

static wt_resampling_gradient gradient_of(const wt_call *call) {
  const int pixels = 4 * WT_TILE_ELEMENTS / wt_clamp(resampling_of(call)->pixel_stride, 16, WIDEST_TILE);
  return (wt_resampling_gradient){
      resampling_of(call), call->d_in[0], wt_batch(&call->out.shape), 1, pixels, WIDEST_TILE, spread, call};
}

static int backward_tiles(const wt_call *call) {
  const wt_resampling_gradient gradient = gradient_of(call);
  return wt_resampling_gradient_tiles(&gradient);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_resampling_gradient gradient = gradient_of(call);
  wt_resampling_gradient_run(&gradient, tile, scratch);
}

const wt_rules WT_RESAMPLING_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
