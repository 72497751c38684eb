// Convolution with 3 x 3 kernels and no stride, as 16 matrix products: one for each of Winograd's points.
//
// Scratch holds, for each point, the matrices of one product side by side.
#include "backend/cpu/conv.h"
#include "backend/cpu/product.h"
#include "kernels_simd/vector.h"
#include "kernels_simd/winograd.h"
#include "runtime/pool.h"

enum {
  BLOCK_QUADS = 24, // multiplied at once
  PRODUCTS_AT = BLOCK_QUADS * WT_KC,

  // The weight's gradient takes this many of each at once.
  SUMMED_QUADS = 48,
  SUMMED_CHANNELS = 72,
  SUMMED_FILTERS = 64,
  PANELS_AT = SUMMED_QUADS * SUMMED_CHANNELS,
  SUMS_AT = PANELS_AT + SUMMED_QUADS * SUMMED_FILTERS,

  ROOM_AT = WT_POINTS * WT_POINT_STRIDE,
};

_Static_assert(PRODUCTS_AT + BLOCK_QUADS * WT_NC <= WT_POINT_STRIDE &&
                   SUMS_AT + SUMMED_CHANNELS * SUMMED_FILTERS <= WT_POINT_STRIDE &&
                   ROOM_AT + WT_PATCH_ROOM <= WT_SCRATCH_FLOATS,
               "scratch is too small");

// Two rows more than the depth, so that a panel's points share no cache set.
static int point_stride_of(int depth) {
  return (depth + 2) * WT_NR;
}

static double packed_bytes(int depth, int columns) {
  return (double)wt_divide_up(columns, WT_NR) * WT_POINTS * point_stride_of(depth) * sizeof(float);
}

static void pack(float *work, wt_matrix kernels, int depth, int columns, int panel, bool is_flipped) {
  const int stride = point_stride_of(depth);
  wt_winograd_kernels(work + panel * WT_POINTS * stride, stride, wt_matrix_from(kernels, 0, panel * WT_NR), depth,
                      wt_piece(panel, WT_NR, columns).count, is_flipped);
}

// The weight as [channel][filter], each element a kernel.
static wt_matrix kernels_of(const wt_conv_job *job) {
  return (wt_matrix){job->weight, job->conv->taps, job->conv->window.channels * job->conv->taps};
}

// Leaves the products of at most BLOCK_QUADS quads and WT_NC columns at PRODUCTS_AT.
static void multiply(const wt_view *view, const float *packed, wt_range quads, wt_range columns, float *scratch) {
  const int depth = view->window.channels;
  const int stride = point_stride_of(depth);
  const float *panels = packed + columns.first / WT_NR * WT_POINTS * stride;
  const int block_depth = wt_even_piece(depth, WT_KC, 4);
  const unsigned zeros = wt_winograd_zero_points(view, quads);
  for (int k = 0; k < depth; k += block_depth) {
    const wt_range channels = {k, wt_min(block_depth, depth - k)};
    const wt_gemm_size size = {quads.count, wt_round_up(columns.count, WT_NR), channels.count};
    wt_winograd_patches(scratch, WT_KC, view, quads, channels, scratch + ROOM_AT);
    for (int point = 0; point < WT_POINTS; point++) {
      float *matrices = scratch + point * WT_POINT_STRIDE;
      if (!(zeros >> point & 1)) {
        wt_gemm_packed(matrices + PRODUCTS_AT, WT_NC, wt_row_major(matrices, WT_KC),
                       panels + point * stride + k * WT_NR, WT_POINTS * stride, size, k > 0);
      } else if (k == 0) {
        wt_fill_rows(matrices + PRODUCTS_AT, size.rows, WT_NC, NULL, size.columns);
      }
    }
  }
}

// Where one of a quad's four pixels is among all of the batch, or -1 if it is past an odd edge.
static int pixel_of(const wt_window *window, wt_quad quad, int corner) {
  const int y = quad.y + corner / 2;
  const int x = quad.x + corner % 2;
  return y < window->y.output && x < window->x.output ? (quad.image * window->y.output + y) * window->x.output + x : -1;
}

static wt_grid grid_of(const wt_conv *conv, const wt_window *window, int depth, int columns) {
  const wt_gemm_size size = {conv->batch * wt_quads_in(window), columns, WT_POINTS * depth};
  return wt_grid_of(size, BLOCK_QUADS, BLOCK_QUADS, WT_NC);
}

// Runs a tile of a whole convolution, whose output has `width` columns.
static void convolve(const wt_conv_job *job, const wt_view *view, float *out, int width, const wt_epilogue *epilogue,
                     int tile, float *scratch) {
  const wt_window *window = &view->window;
  const wt_grid tiles = grid_of(job->conv, window, window->channels, width);
  const wt_area part = wt_grid_tile(&tiles, tile);
  for (int done = 0; done < part.rows.count; done += BLOCK_QUADS) {
    const wt_range quads = {part.rows.first + done, wt_min(BLOCK_QUADS, part.rows.count - done)};
    multiply(view, job->work, quads, part.columns, scratch);
    for (int i = 0; i < quads.count; i++) {
      const wt_quad quad = wt_quad_at(window, quads.first + i);
      float *pixels[4];
      for (int corner = 0; corner < 4; corner++) {
        const int pixel = pixel_of(window, quad, corner);
        pixels[corner] = pixel < 0 ? scratch + ROOM_AT : out + pixel * width + part.columns.first;
      }
      wt_winograd_outputs(pixels, scratch + PRODUCTS_AT + i * WT_NC, part.columns.count);
      for (int y = 0; epilogue && y < wt_min(2, window->y.output - quad.y); y++) {
        wt_epilogue_apply(epilogue, pixels[2 * y], wt_min(2, window->x.output - quad.x), width, part.columns);
      }
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the filtered images

static double filtering_bytes(const wt_conv *conv) {
  return packed_bytes(conv->window.channels, conv->filters);
}

static int filter_panels(const wt_conv *conv) {
  return wt_divide_up(conv->filters, WT_NR);
}

static void pack_filters(const wt_conv_job *job, int tile, float *scratch) {
  pack(job->work, kernels_of(job), job->conv->window.channels, job->conv->filters, tile, false);
}

static int filtering_tiles(const wt_conv *conv) {
  return grid_of(conv, &conv->window, conv->window.channels, conv->filters).count;
}

static void filter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_view view = wt_conv_view(job, 0);
  convolve(job, &view, job->filtered, job->conv->filters, &job->epilogue, tile, scratch);
}

// ---------------------------------------------------------------------------------------------------------------------
// To the images: the same, with the kernels flipped and with channels and filters swapped

// The axis that gives the positions `wanted` of the forward axis's source.
static wt_window_axis reverse_axis(const wt_window_axis *forward, wt_range wanted) {
  return (wt_window_axis){forward->output, wanted.count, 3, 1, 1, wanted.first - forward->origin - 2};
}

static wt_window_axis reverse_whole_axis(const wt_window_axis *forward) {
  return reverse_axis(forward, (wt_range){0, forward->source});
}

static double unfiltering_bytes(const wt_conv *conv) {
  return packed_bytes(conv->filters, conv->window.channels);
}

static int channel_panels(const wt_conv *conv) {
  return wt_divide_up(conv->window.channels, WT_NR);
}

static void pack_channels(const wt_conv_job *job, int tile, float *scratch) {
  pack(job->work, wt_transposed(kernels_of(job)), job->conv->filters, job->conv->window.channels, tile, true);
}

static int unfiltering_tiles(const wt_conv *conv) {
  const wt_window reversed = {reverse_whole_axis(&conv->window.y), reverse_whole_axis(&conv->window.x)};
  return grid_of(conv, &reversed, conv->filters, conv->window.channels).count;
}

static void unfilter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_window *window = &job->conv->window;
  const wt_view view = wt_conv_view_back(job, 0, reverse_whole_axis(&window->y), reverse_whole_axis(&window->x));
  convolve(job, &view, job->images, window->channels, NULL, tile, scratch);
}

static void spread(const void *context, const wt_resampling_target *target, int image, int channel, wt_area resampled,
                   float *scratch) {
  const wt_conv_job *job = context;
  const wt_resampling *resampling = target->resampling;
  const wt_view view = wt_conv_view_back(job, 0, reverse_axis(&job->conv->window.y, resampled.rows),
                                         reverse_axis(&job->conv->window.x, resampled.columns));
  float *room = scratch + ROOM_AT;
  float *const pixels[4] = {room, room + WT_NC, room + 2 * WT_NC, room + 3 * WT_NC};
  const int count = wt_quads_in(&view.window);
  for (int done = 0; done < count; done += BLOCK_QUADS) {
    const wt_range quads = {image * count + done, wt_min(BLOCK_QUADS, count - done)};
    multiply(&view, job->work, quads, (wt_range){channel, target->channels}, scratch);
    for (int i = 0; i < quads.count; i++) {
      const wt_quad quad = wt_quad_at(&view.window, quads.first + i);
      wt_winograd_outputs(pixels, scratch + PRODUCTS_AT + i * WT_NC, target->channels);
      for (int corner = 0; corner < 4; corner++) {
        if (pixel_of(&view.window, quad, corner) >= 0) {
          wt_resampling_spread(
              target, pixels[corner],
              wt_resampling_blend(resampling, &resampling->y, resampled.rows.first + quad.y + corner / 2),
              wt_resampling_blend(resampling, &resampling->x, resampled.columns.first + quad.x + corner % 2));
        }
      }
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the weight: a sum over quads
//
// Many quads are split. Each split then writes a whole gradient into work memory, and the second stage adds those up.

typedef struct {
  int channels; // in a tile
  int filters;
  int quads;
  int down;
  int across;
  int splits;
} weight_grid;

static weight_grid weight_grid_of(const wt_conv *conv) {
  const int quads = conv->batch * wt_quads_in(&conv->window);
  weight_grid tiles = {
      .channels = wt_min(wt_even_piece(conv->window.channels, SUMMED_CHANNELS, 12), conv->window.channels),
      .filters = wt_even_piece(conv->filters, SUMMED_FILTERS, WT_NR),
  };
  tiles.quads = wt_even_piece(quads, 3 * WT_TILE_PRODUCTS / 2 / (WT_POINTS * tiles.channels * tiles.filters), 1);
  tiles.down = wt_divide_up(conv->window.channels, tiles.channels);
  tiles.across = wt_divide_up(conv->filters, tiles.filters);
  tiles.splits = wt_divide_up(quads, tiles.quads);
  return tiles;
}

static double split_bytes(const wt_conv *conv) {
  const int splits = weight_grid_of(conv).splits;
  return splits > 1 ? (double)splits * wt_conv_weight_size(conv) * sizeof(float) : 0;
}

static int weight_part_tiles(const wt_conv *conv) {
  const weight_grid tiles = weight_grid_of(conv);
  return tiles.splits * tiles.down * tiles.across;
}

// Packs the points of the filtered images' gradient at PANELS_AT.
static void pack_gradients(const wt_conv_job *job, wt_range quads, wt_range filters, float *scratch) {
  static const float NOTHING[SUMMED_FILTERS];
  const wt_conv *conv = job->conv;
  for (int i = 0; i < quads.count; i++) {
    const wt_quad quad = wt_quad_at(&conv->window, quads.first + i);
    const float *pixels[4];
    for (int corner = 0; corner < 4; corner++) {
      const int pixel = pixel_of(&conv->window, quad, corner);
      pixels[corner] = pixel < 0 ? NOTHING : job->filtered + pixel * conv->filters + filters.first;
    }
    wt_winograd_output_gradients(scratch + PANELS_AT + i * WT_NR, quads.count * WT_NR, pixels, filters.count);
  }
}

static void weight_part(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_view view = wt_conv_view(job, 0);
  const weight_grid tiles = weight_grid_of(conv);
  const wt_range channels = wt_piece(tile % tiles.down, tiles.channels, conv->window.channels);
  const wt_range filters = wt_piece(tile / tiles.down % tiles.across, tiles.filters, conv->filters);
  const int split = tile / tiles.down / tiles.across;
  const wt_range quads = wt_piece(split, tiles.quads, conv->batch * wt_quads_in(&conv->window));

  const int row_stride = wt_round_up(channels.count, 4);
  const int block_quads = wt_even_piece(quads.count, SUMMED_QUADS, 1);
  for (int done = 0; done < quads.count; done += block_quads) {
    const wt_range block = {quads.first + done, wt_min(block_quads, quads.count - done)};
    const wt_gemm_size size = {channels.count, wt_round_up(filters.count, WT_NR), block.count};
    wt_winograd_patches(scratch, row_stride, &view, block, channels, scratch + ROOM_AT);
    pack_gradients(job, block, filters, scratch);
    const unsigned zeros = wt_winograd_zero_points(&view, block);
    for (int point = 0; point < WT_POINTS; point++) {
      float *matrices = scratch + point * WT_POINT_STRIDE;
      if (!(zeros >> point & 1)) {
        wt_gemm_packed(matrices + SUMS_AT, size.columns, wt_transposed(wt_row_major(matrices, row_stride)),
                       matrices + PANELS_AT, block.count * WT_NR, size, done > 0);
      } else if (done == 0) {
        wt_fill_rows(matrices + SUMS_AT, size.rows, size.columns, NULL, size.columns);
      }
    }
  }
  const int filter_size = conv->window.channels * conv->taps;
  float *d_weight = tiles.splits > 1 ? job->work + split * wt_conv_weight_size(conv) : job->weight;
  wt_winograd_kernel_gradients(d_weight + filters.first * filter_size + channels.first * conv->taps, filter_size,
                               scratch + SUMS_AT, wt_round_up(filters.count, WT_NR), channels.count, filters.count);
}

enum {
  MERGED_FLOATS = 4096
};

static int weight_merge_tiles(const wt_conv *conv) {
  return weight_grid_of(conv).splits > 1 ? wt_divide_up(wt_conv_weight_size(conv), MERGED_FLOATS) : 0;
}

static void weight_merge(const wt_conv_job *job, int tile, float *scratch) {
  const int size = wt_conv_weight_size(job->conv);
  const wt_range run = wt_piece(tile, MERGED_FLOATS, size);
  wt_fill_rows(job->weight + run.first, 1, 0, NULL, run.count);
  wt_sum_rows(job->weight + run.first, job->work + run.first, weight_grid_of(job->conv).splits, size, run.count);
}

const wt_conv_method WT_CONV_BY_WINOGRAD = {
    .to_filtered = {filtering_bytes, {{filter_panels, pack_filters}, {filtering_tiles, filter}}},
    .to_images = {unfiltering_bytes, {{channel_panels, pack_channels}, {unfiltering_tiles, unfilter}}},
    .to_weight = {split_bytes, {{weight_part_tiles, weight_part}, {weight_merge_tiles, weight_merge}}},
    .spread = spread,
};
