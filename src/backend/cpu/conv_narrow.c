// Convolution with very few filters, as in the last layer of a network that makes images.
//
// So few filters would leave most of a register tile empty, and each gathered value would be used only that often. So
// the taps across become columns of the product too. The window is then one pixel wide and slides over every source
// column, and an output is the sum of what its taps found at theirs.
#include "backend/cpu/conv.h"
#include "backend/cpu/product.h"
#include "kernels_simd/vector.h"
#include "runtime/pool.h"

enum {
  MOST_FILTERS = WT_NR / 2,
  LONGEST_REACH = 32,
  BLOCK_PIXELS = 192, // gathered at once
  PRODUCTS_AT = BLOCK_PIXELS * WT_KC,
  PACKED_AT = PRODUCTS_AT + BLOCK_PIXELS * (LONGEST_REACH + 1) * MOST_FILTERS,
};

_Static_assert(PACKED_AT + WT_PACKED_FLOATS <= WT_SCRATCH_FLOATS, "scratch is too small");

// From the first tap across to the last.
static int reach_of(const wt_conv *conv) {
  return (conv->window.x.taps - 1) * conv->window.x.dilation;
}

bool wt_conv_is_narrow(const wt_conv *conv) {
  const int reach = reach_of(conv);
  return conv->filters <= MOST_FILTERS && conv->window.x.stride == 1 && reach > 0 &&
         reach <= wt_min(LONGEST_REACH, conv->window.x.output);
}

// The source columns that a row of outputs reads.
static int span_of(const wt_conv *conv) {
  return conv->window.x.output + reach_of(conv);
}

// The product is [pixel of a span][tap down, channel] by [tap down, channel][tap across, filter].
static wt_gemm_size size_of(const wt_conv *conv) {
  const wt_window *window = &conv->window;
  return (wt_gemm_size){conv->batch * window->y.output * span_of(conv), window->x.taps * conv->filters,
                        window->y.taps * window->channels};
}

static wt_matrix gather(const wt_conv_job *job, wt_range pixels, wt_range depth, float *scratch) {
  wt_view view = wt_conv_view(job, 0);
  view.window.x.output = span_of(job->conv);
  view.window.x.taps = 1;
  wt_window_gather(scratch, WT_KC, &view, pixels, depth);
  return wt_row_major(scratch, WT_KC);
}

// A tile of these moves the weights of one tap down between their own layout and the product's.
static int tap_tiles(const wt_conv *conv) {
  return conv->window.y.taps;
}

static void move_weights(const wt_conv_job *job, int tap, bool arranges) {
  const wt_window *window = &job->conv->window;
  const int filters = job->conv->filters;
  for (int channel = 0; channel < window->channels; channel++) {
    for (int filter = 0; filter < filters; filter++) {
      float *own = job->weight + (filter * window->channels + channel) * job->conv->taps + tap * window->x.taps;
      float *arranged = job->work + (tap * window->channels + channel) * window->x.taps * filters + filter;
      if (arranges) {
        wt_copy_strided(arranged, filters, own, 1, window->x.taps);
      } else {
        wt_copy_strided(own, 1, arranged, filters, window->x.taps);
      }
    }
  }
}

// The pixels of a tile, in whole blocks of `unit`.
static int tile_pixels(const wt_conv *conv, int unit) {
  const wt_gemm_size size = size_of(conv);
  return unit * wt_clamp(WT_TILE_PRODUCTS / unit / wt_round_up(size.columns, WT_NR) / size.depth, 1, 32);
}

// ---------------------------------------------------------------------------------------------------------------------
// To the filtered images. Blocks overlap by the reach.

static double weight_bytes(const wt_conv *conv) {
  return (double)wt_conv_weight_size(conv) * sizeof(float);
}

static void arrange_weight(const wt_conv_job *job, int tile, float *scratch) {
  move_weights(job, tile, true);
}

static int block_outputs(const wt_conv *conv) {
  return BLOCK_PIXELS - reach_of(conv);
}

static int filtering_tiles(const wt_conv *conv) {
  return wt_divide_up(size_of(conv).rows - reach_of(conv), tile_pixels(conv, block_outputs(conv)));
}

static void filter_block(const wt_conv_job *job, wt_range block, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_window_axis *across = &conv->window.x;
  const wt_gemm_size size = size_of(conv);
  const wt_range pixels = {block.first, block.count + reach_of(conv)};
  float *products = scratch + PRODUCTS_AT;
  for (int k = 0; k < size.depth; k += WT_KC) {
    const wt_range depth = {k, wt_min(WT_KC, size.depth - k)};
    const wt_matrix weights = wt_row_major(job->work + k * size.columns, size.columns);
    wt_gemm(products, size.columns, gather(job, pixels, depth, scratch), weights,
            (wt_gemm_size){pixels.count, size.columns, depth.count}, k > 0, scratch + PACKED_AT);
  }
  const int tap_stride = across->dilation * size.columns + conv->filters;
  for (int i = 0; i < block.count; i++) {
    const int x = (block.first + i) % span_of(conv);
    if (x < across->output) {
      float *out = job->filtered + ((block.first + i) / span_of(conv) * across->output + x) * conv->filters;
      wt_fill_rows(out, 1, 0, NULL, conv->filters);
      wt_sum_rows(out, products + i * size.columns, across->taps, tap_stride, conv->filters);
      wt_epilogue_apply(&job->epilogue, out, 1, conv->filters, (wt_range){0, conv->filters});
    }
  }
}

static void filter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const int unit = block_outputs(conv);
  const wt_range pixels = wt_piece(tile, tile_pixels(conv, unit), size_of(conv).rows - reach_of(conv));
  for (int done = 0; done < pixels.count; done += unit) {
    filter_block(job, (wt_range){pixels.first + done, wt_min(unit, pixels.count - done)}, scratch);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the weight. Each tile sums its own pixels into its own part of work memory.

static int weight_part_tiles(const wt_conv *conv) {
  return wt_divide_up(size_of(conv).rows, tile_pixels(conv, BLOCK_PIXELS));
}

static double parts_bytes(const wt_conv *conv) {
  return weight_bytes(conv) * weight_part_tiles(conv);
}

static void weight_part(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const wt_window *window = &conv->window;
  const wt_gemm_size size = size_of(conv);
  const wt_window_axis down = {window->y.output, window->y.output, 1, 1, 1, 0};
  const wt_window_axis across = {window->x.output, span_of(conv), window->x.taps, 1, -window->x.dilation, 0};
  const wt_view readers = wt_conv_view_back(job, 0, down, across);

  const wt_range pixels = wt_piece(tile, tile_pixels(conv, BLOCK_PIXELS), size.rows);
  float *part = job->work + tile * wt_conv_weight_size(conv);
  float *d_products = scratch + PRODUCTS_AT;
  for (int done = 0; done < pixels.count; done += BLOCK_PIXELS) {
    const wt_range block = {pixels.first + done, wt_min(BLOCK_PIXELS, pixels.count - done)};
    wt_window_gather(d_products, size.columns, &readers, block, (wt_range){0, size.columns});
    for (int k = 0; k < size.depth; k += WT_KC) {
      const wt_range depth = {k, wt_min(WT_KC, size.depth - k)};
      wt_gemm(part + k * size.columns, size.columns, wt_transposed(gather(job, block, depth, scratch)),
              wt_row_major(d_products, size.columns), (wt_gemm_size){depth.count, size.columns, block.count}, done > 0,
              scratch + PACKED_AT);
    }
  }
}

static void weight_merge(const wt_conv_job *job, int tap, float *scratch) {
  const wt_conv *conv = job->conv;
  const int size = wt_conv_weight_size(conv);
  const int run = size / tap_tiles(conv);
  float *sums = job->work + tap * run;
  wt_sum_rows(sums, sums + size, weight_part_tiles(conv) - 1, size, run);
  move_weights(job, tap, false);
}

const wt_conv_method WT_CONV_NARROW = {
    .to_filtered = {weight_bytes, {{tap_tiles, arrange_weight}, {filtering_tiles, filter}}},
    .to_weight = {parts_bytes, {{weight_part_tiles, weight_part}, {tap_tiles, weight_merge}}},
};
