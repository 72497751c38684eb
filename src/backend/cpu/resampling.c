// Resizing and padding.
#include "backend/cpu/resampling.h"

#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "kernels_simd/vector.h"

#include <math.h>

enum {
  ROW_COST = 8, // beside a copy's, for the size of a tile
  WIDEST_TILE = 256,
};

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
// The resize and pad ops

static const wt_resampling *resampling_of(const wt_cpu_call *call) {
  return &call->node->settings.resampling;
}

static int forward_tiles(const wt_cpu_call *call) {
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

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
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
  const wt_cpu_call *call = context;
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

static wt_resampling_gradient gradient_of(const wt_cpu_call *call) {
  const int pixels = 4 * WT_TILE_ELEMENTS / wt_clamp(resampling_of(call)->pixel_stride, 16, WIDEST_TILE);
  return (wt_resampling_gradient){
      resampling_of(call), call->d_in[0], wt_batch(&call->out.shape), 1, pixels, WIDEST_TILE, spread, call};
}

static int backward_tiles(const wt_cpu_call *call) {
  const wt_resampling_gradient gradient = gradient_of(call);
  return wt_resampling_gradient_tiles(&gradient);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_resampling_gradient gradient = gradient_of(call);
  wt_resampling_gradient_run(&gradient, tile, scratch);
}

const wt_cpu_op WT_CPU_RESAMPLING = {
    .rules = &WT_RESAMPLING_RULES,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
