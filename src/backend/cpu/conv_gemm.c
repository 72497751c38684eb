// Convolution as a matrix product. Blocks of the im2col matrix are gathered into scratch as they are needed, and the
// weight is packed once a pass.
#include "backend/cpu/conv.h"
#include "backend/cpu/conv_phases.h"
#include "backend/cpu/product.h"
#include "kernels_simd/vector.h"
#include "runtime/pool.h"

enum {
  BLOCK_PIXELS = 96, // gathered at once
  WIDEST_TILE = 256,
  GATHERED_FLOATS = WT_KC * WT_KC,
};

_Static_assert(GATHERED_FLOATS + WT_PACKED_FLOATS + BLOCK_PIXELS * WIDEST_TILE <= WT_SCRATCH_FLOATS,
               "scratch is too small");

// A view multiplied by packed weights. Filtering is one of these for each group; its reverse is one for each group and
// each phase of the stride.
typedef struct {
  wt_view view;
  const float *panels;
  int panel_stride;
} windowed_product;

static wt_grid grid_of(int pixels, int columns, int depth) {
  return wt_grid_of((wt_gemm_size){pixels, columns, depth}, WT_MR, 6 * WT_MR, WIDEST_TILE);
}

static bool reads_pixels_as_they_lie(const wt_view *view) {
  const wt_window_axis *y = &view->window.y;
  const wt_window_axis *x = &view->window.x;
  return y->taps * x->taps == 1 && y->stride * x->stride == 1 && y->origin == 0 && x->origin == 0 &&
         y->output == y->source && x->output == x->source && wt_resampling_is_identity(&view->resampling);
}

static wt_matrix im2col_block(const wt_view *view, wt_range pixels, wt_range columns, float *scratch, int stride) {
  if (reads_pixels_as_they_lie(view)) {
    return wt_matrix_from(wt_row_major(view->images, view->resampling.pixel_stride), pixels.first, columns.first);
  }
  wt_window_gather(scratch, stride, view, pixels, columns);
  return wt_row_major(scratch, stride);
}

// The product for at most BLOCK_PIXELS pixels.
static void multiply(float *out, int out_stride, const windowed_product *product, wt_range pixels, wt_range columns,
                     float *scratch) {
  const wt_window *window = &product->view.window;
  const int depth = window->y.taps * window->x.taps * window->channels;
  if (depth == 0) {
    wt_fill_rows(out, pixels.count, out_stride, NULL, columns.count);
    return;
  }
  const float *panels = product->panels + columns.first / WT_NR * product->panel_stride;
  const int block_depth = wt_even_piece(depth, WT_KC, 4);
  for (int k = 0; k < depth; k += block_depth) {
    const wt_range block = {k, wt_min(block_depth, depth - k)};
    const wt_matrix left = im2col_block(&product->view, pixels, block, scratch, WT_KC);
    const wt_gemm_size size = {pixels.count, columns.count, block.count};
    wt_gemm_packed(out, out_stride, left, panels + k * WT_NR, product->panel_stride, size, k > 0);
  }
}

static int depth_of(const wt_conv *conv) {
  return conv->taps * conv->window.channels;
}

// ---------------------------------------------------------------------------------------------------------------------
// To the filtered images: filtered[pixel][filter] = sum over (tap, channel)

static int filter_panels(const wt_conv *conv) {
  return wt_divide_up(conv->filters, WT_NR);
}

static int pack_filter_tiles(const wt_conv *conv) {
  return conv->groups * filter_panels(conv);
}

static double filtering_bytes(const wt_conv *conv) {
  return (double)pack_filter_tiles(conv) * depth_of(conv) * WT_NR * sizeof(float);
}

// A panel is [tap][channel][WT_NR filters].
static void pack_filters(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const int depth = depth_of(conv);
  const int channels = conv->window.channels;
  const wt_range filters = wt_piece(tile % filter_panels(conv), WT_NR, conv->filters);
  const float *weight = job->weight + (tile / filter_panels(conv) * conv->filters + filters.first) * depth;
  float *panel = job->work + tile * depth * WT_NR;
  for (int tap = 0; tap < conv->taps; tap++) {
    const wt_matrix by_channel = {weight + tap, conv->taps, depth};
    wt_gemm_pack(panel + tap * channels * WT_NR, 0, by_channel, channels, filters.count);
  }
}

static wt_grid filtering_grid(const wt_conv *conv) {
  return grid_of(wt_conv_pixels(conv), conv->filters, depth_of(conv));
}

static int filtering_tiles(const wt_conv *conv) {
  return conv->groups * filtering_grid(conv).count;
}

static void filter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_grid tiles = filtering_grid(conv);
  const wt_area part = wt_grid_tile(&tiles, tile % tiles.count);
  const int group = tile / tiles.count;

  const int panel_stride = depth_of(conv) * WT_NR;
  const float *panels = job->work + group * filter_panels(conv) * panel_stride;
  const windowed_product product = {wt_conv_view(job, group), panels, panel_stride};
  const int stride = conv->groups * conv->filters;
  const wt_range filters = {group * conv->filters + part.columns.first, part.columns.count};
  for (int done = 0; done < part.rows.count; done += BLOCK_PIXELS) {
    const wt_range block = {part.rows.first + done, wt_min(BLOCK_PIXELS, part.rows.count - done)};
    float *out = job->filtered + block.first * stride + filters.first;
    multiply(out, stride, &product, block, part.columns, scratch);
    wt_epilogue_apply(&job->epilogue, out, block.count, stride, filters);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the images: image[pixel][channel] = sum over (tap, filter)

static int channel_panels(const wt_conv *conv) {
  return wt_divide_up(conv->window.channels, WT_NR);
}

static int pack_channel_tiles(const wt_conv *conv) {
  return conv->groups * channel_panels(conv);
}

static double unfiltering_bytes(const wt_conv *conv) {
  return (double)pack_channel_tiles(conv) * conv->taps * conv->filters * WT_NR * sizeof(float);
}

// A panel is [phase][tap][filter][WT_NR channels].
static void pack_channels(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_range channels = wt_piece(tile % channel_panels(conv), WT_NR, conv->window.channels);
  const int group = tile / channel_panels(conv);
  const float *weight = job->weight + group * conv->filters * depth_of(conv) + channels.first * conv->taps;
  for (int index = 0; index < wt_stride_phases(conv); index++) {
    const wt_stride_phase phase = wt_stride_phase_at(conv, index);
    const int end = wt_taps_before(conv, &phase) + wt_phase_taps(&phase);
    float *panel = job->work + (tile * conv->taps + end) * conv->filters * WT_NR;
    for (int y = phase.y.first_tap; y < conv->window.y.taps; y += phase.y.tap_step) {
      for (int x = phase.x.first_tap; x < conv->window.x.taps; x += phase.x.tap_step) {
        const wt_matrix by_filter = {weight + y * conv->window.x.taps + x, depth_of(conv), conv->taps};
        panel -= conv->filters * WT_NR;
        wt_gemm_pack(panel, 0, by_filter, conv->filters, channels.count);
      }
    }
  }
}

static windowed_product unfiltering_product(const wt_conv_job *job, int group, const wt_stride_phase *phase) {
  const wt_conv *conv = job->conv;
  const int panel_stride = conv->taps * conv->filters * WT_NR;
  const float *panels = job->work + group * channel_panels(conv) * panel_stride;
  return (windowed_product){wt_conv_view_back(job, group, phase->y.axis, phase->x.axis),
                            panels + wt_taps_before(conv, phase) * conv->filters * WT_NR, panel_stride};
}

// Every phase gets the grid of the first, which has the most pixels.
static wt_grid unfiltering_grid(const wt_conv *conv) {
  const wt_stride_phase first = wt_stride_phase_at(conv, 0);
  const int most_taps =
      wt_divide_up(conv->window.y.taps, first.y.tap_step) * wt_divide_up(conv->window.x.taps, first.x.tap_step);
  return grid_of(conv->batch * wt_phase_pixels(&first), conv->window.channels, most_taps * conv->filters);
}

static int unfiltering_tiles(const wt_conv *conv) {
  return conv->groups * wt_stride_phases(conv) * unfiltering_grid(conv).count;
}

// Copies a block of a phase's pixels to where they lie among all the images'.
static void scatter(float *images, const float *block, const wt_conv *conv, const wt_stride_phase *phase,
                    wt_range pixels, int channels) {
  for (int pixel = pixels.first; pixel < pixels.first + pixels.count; pixel++, block += channels) {
    wt_copy_strided(images + wt_phase_source(conv, phase, pixel) * conv->resampling.pixel_stride, 1, block, 1,
                    channels);
  }
}

static void unfilter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_grid tiles = unfiltering_grid(conv);
  const int group = tile / tiles.count / wt_stride_phases(conv);
  const wt_stride_phase phase = wt_stride_phase_at(conv, tile / tiles.count % wt_stride_phases(conv));
  const wt_area part = wt_grid_tile(&tiles, tile % tiles.count);
  const int end = wt_min(part.rows.first + part.rows.count, conv->batch * wt_phase_pixels(&phase));

  const windowed_product product = unfiltering_product(job, group, &phase);
  float *images = job->images + group * conv->window.channels + part.columns.first;
  const int stride = conv->resampling.pixel_stride;
  for (int first = part.rows.first; first < end; first += BLOCK_PIXELS) {
    const wt_range block = {first, wt_min(BLOCK_PIXELS, end - first)};
    if (wt_stride_phases(conv) == 1) {
      multiply(images + first * stride, stride, &product, block, part.columns, scratch);
    } else {
      multiply(scratch + GATHERED_FLOATS, part.columns.count, &product, block, part.columns, scratch);
      scatter(images, scratch + GATHERED_FLOATS, conv, &phase, block, part.columns.count);
    }
  }
}

// Keeps those of a phase's positions that are among `wanted`. The first of them all is at `start`.
static void narrow(wt_window_axis *axis, int *start, int stride, wt_range wanted) {
  const int skipped = wt_divide_up(wanted.first - *start, stride);
  axis->output = wt_divide_up(wanted.first + wanted.count - *start, stride) - skipped;
  axis->origin += skipped;
  *start += skipped * stride;
}

static void spread(const void *context, const wt_resampling_target *target, int image, int channel, wt_area resampled,
                   float *scratch) {
  const wt_conv_job *job = context;
  const wt_window *window = &job->conv->window;
  const wt_resampling *resampling = target->resampling;
  const wt_range channels = {channel % window->channels, target->channels};
  float *d_pixels = scratch + GATHERED_FLOATS;
  for (int index = 0; index < wt_stride_phases(job->conv); index++) {
    wt_stride_phase phase = wt_stride_phase_at(job->conv, index);
    windowed_product product = unfiltering_product(job, channel / window->channels, &phase);
    wt_window *narrowed = &product.view.window;
    narrow(&narrowed->y, &phase.top, window->y.stride, resampled.rows);
    narrow(&narrowed->x, &phase.left, window->x.stride, resampled.columns);
    const int count = narrowed->y.output * narrowed->x.output;
    for (int done = 0; done < count; done += BLOCK_PIXELS) {
      const wt_range block = {image * count + done, wt_min(BLOCK_PIXELS, count - done)};
      multiply(d_pixels, channels.count, &product, block, channels, scratch);
      for (int i = 0; i < block.count; i++) {
        const int y = phase.top + (done + i) / narrowed->x.output * window->y.stride;
        const int x = phase.left + (done + i) % narrowed->x.output * window->x.stride;
        wt_resampling_spread(target, d_pixels + i * channels.count, wt_resampling_blend(resampling, &resampling->y, y),
                             wt_resampling_blend(resampling, &resampling->x, x));
      }
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the weight: a sum over pixels
//
// There are many pixels and may be few weights, so the pixels are split. Each split writes its own
// [group][tap, channel][filter] in work memory, and the second stage adds those up and restores the weight's layout.
// With one tap, the product is taken the other way round, which gives that layout at once.

typedef struct {
  int depth; // (tap, channel) pairs in a tile
  int filters;
  int pixels;
  int down;
  int across;
  int splits;
} weight_grid;

static weight_grid weight_grid_of(const wt_conv *conv) {
  weight_grid tiles = {
      .depth =
          conv->taps == 1 ? wt_even_piece(depth_of(conv), WT_NC, WT_NR) : wt_even_piece(depth_of(conv), WT_KC, WT_MR),
      .filters =
          conv->taps == 1 ? wt_even_piece(conv->filters, WT_KC, WT_MR) : wt_even_piece(conv->filters, WT_NC, WT_NR),
  };
  tiles.pixels = wt_min(2 * WT_TILE_PRODUCTS / (tiles.depth * tiles.filters), 8192);
  tiles.down = wt_divide_up(depth_of(conv), tiles.depth);
  tiles.across = wt_divide_up(conv->filters, tiles.filters);
  tiles.splits = wt_divide_up(wt_conv_pixels(conv), tiles.pixels);
  return tiles;
}

// With one tap, the first split goes straight to the weight.
static int splits_in_work(const wt_conv *conv) {
  return weight_grid_of(conv).splits - (conv->taps == 1 ? 1 : 0);
}

static double split_bytes(const wt_conv *conv) {
  return (double)splits_in_work(conv) * wt_conv_weight_size(conv) * sizeof(float);
}

static int weight_part_tiles(const wt_conv *conv) {
  const weight_grid tiles = weight_grid_of(conv);
  return tiles.splits * conv->groups * tiles.down * tiles.across;
}

static void weight_part(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const weight_grid tiles = weight_grid_of(conv);
  const wt_range depth = wt_piece(tile % tiles.down, tiles.depth, depth_of(conv));
  const wt_range filters = wt_piece(tile / tiles.down % tiles.across, tiles.filters, conv->filters);
  const int part = tile / tiles.down / tiles.across;
  const int group = part % conv->groups;
  const int all_pixels = wt_conv_pixels(conv);
  const wt_range pixels = wt_piece(part / conv->groups, wt_divide_up(all_pixels, tiles.splits), all_pixels);

  const wt_view view = wt_conv_view(job, group);
  const wt_matrix d_out = wt_row_major(job->filtered + group * conv->filters, conv->groups * conv->filters);
  const int block_pixels = wt_even_piece(pixels.count, WT_KC, 4);
  for (int done = 0; done < pixels.count; done += block_pixels) {
    const wt_range block = {pixels.first + done, wt_min(block_pixels, pixels.count - done)};
    const wt_matrix patches = im2col_block(&view, block, depth, scratch, depth.count);
    const wt_matrix gradients = wt_matrix_from(d_out, block.first, filters.first);
    if (conv->taps == 1) {
      const int size = conv->filters * depth_of(conv);
      float *out = part < conv->groups ? job->weight + part * size : job->work + (part - conv->groups) * size;
      wt_gemm(out + filters.first * depth_of(conv) + depth.first, depth_of(conv), wt_transposed(gradients), patches,
              (wt_gemm_size){filters.count, depth.count, block.count}, done > 0, scratch + GATHERED_FLOATS);
    } else {
      float *out = job->work + (part * depth_of(conv) + depth.first) * conv->filters + filters.first;
      wt_gemm(out, conv->filters, wt_transposed(patches), gradients,
              (wt_gemm_size){depth.count, filters.count, block.count}, done > 0, scratch + GATHERED_FLOATS);
    }
  }
}

enum {
  MERGED_FILTERS = 16
}; // a cache line of each row

static int weight_merge_tiles(const wt_conv *conv) {
  return splits_in_work(conv) > 0 ? conv->groups * wt_divide_up(conv->filters, MERGED_FILTERS) : 0;
}

static void weight_merge(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const int depth = depth_of(conv);
  const int blocks = wt_divide_up(conv->filters, MERGED_FILTERS);
  const int group = tile / blocks;
  const wt_range filters = wt_piece(tile % blocks, MERGED_FILTERS, conv->filters);
  const int split_size = conv->groups * depth * conv->filters;
  const int other_splits = weight_grid_of(conv).splits - 1;

  float *d_weight = job->weight + (group * conv->filters + filters.first) * depth;
  if (conv->taps == 1) {
    wt_sum_rows(d_weight, job->work + (d_weight - job->weight), other_splits, split_size, filters.count * depth);
    return;
  }
  for (int channel = 0; channel < conv->window.channels; channel++) {
    for (int tap = 0; tap < conv->taps; tap++) {
      const int row = group * depth + tap * conv->window.channels + channel;
      float *sums = job->work + row * conv->filters + filters.first;
      wt_sum_rows(sums, sums + split_size, other_splits, split_size, filters.count);
      wt_copy_strided(d_weight + channel * conv->taps + tap, depth, sums, 1, filters.count);
    }
  }
}

const wt_conv_method WT_CONV_BY_GEMM = {
    .to_filtered = {filtering_bytes, {{pack_filter_tiles, pack_filters}, {filtering_tiles, filter}}},
    .to_images = {unfiltering_bytes, {{pack_channel_tiles, pack_channels}, {unfiltering_tiles, unfilter}}},
    .to_weight = {split_bytes, {{weight_part_tiles, weight_part}, {weight_merge_tiles, weight_merge}}},
    .spread = spread,
};
