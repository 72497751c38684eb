// Convolution as a matrix product. Blocks of the im2col matrix are gathered into scratch as they are needed, and the
// weight is packed once a pass.
#include "kernels_simd/vector.h"
#include "ops/conv.h"
#include "ops/product.h"
#include "ops/summation.h"
#include "runtime/pool.h"

#include <math.h>

enum {
  IN = WT_CONV_IN,
  WEIGHT = WT_CONV_WEIGHT,
  BIAS = WT_CONV_BIAS
};

enum {
  BLOCK_PIXELS = 96, // gathered at once
  WIDEST_TILE = 256,
  GATHERED_FLOATS = WT_KC * WT_KC,
};

_Static_assert(GATHERED_FLOATS + WT_PACKED_FLOATS + BLOCK_PIXELS * WIDEST_TILE <= WT_SCRATCH_FLOATS,
               "scratch is too small");

// A window over a source, multiplied by packed weights. The forward pass is one of these for each group; the input's
// gradient is one for each group and each phase of the stride.
typedef struct {
  wt_window window;
  const float *source;
  const float *panels;
  int panel_stride;
} windowed_product;

typedef struct {
  int pixels;
  int columns;
  int down;
  int across;
} grid;

static grid grid_of(int pixels, int columns, int depth) {
  const int area = wt_min(WT_TILE_PRODUCTS / depth, 4 * WT_TILE_ELEMENTS);
  const int tile_columns = wt_even_piece(columns, wt_clamp(area / (6 * WT_MR), 4 * WT_NR, WIDEST_TILE), WT_NR);
  const int tile_pixels = wt_even_piece(pixels, wt_max(area / tile_columns, WT_MR), WT_MR);
  return (grid){tile_pixels, tile_columns, wt_divide_up(pixels, tile_pixels), wt_divide_up(columns, tile_columns)};
}

static bool reads_pixels_as_they_lie(const wt_window *window) {
  const wt_window_axis *y = &window->y;
  const wt_window_axis *x = &window->x;
  return y->taps * x->taps == 1 && y->stride * x->stride == 1 && y->origin == 0 && x->origin == 0 &&
         y->output == y->source && x->output == x->source;
}

static wt_matrix im2col_block(const wt_window *window, const float *source, wt_range pixels, wt_range columns,
                              float *scratch, int stride) {
  if (reads_pixels_as_they_lie(window)) {
    return wt_matrix_from(wt_row_major(source, window->pixel_stride), pixels.first, columns.first);
  }
  wt_window_gather(scratch, stride, source, window, pixels, columns);
  return wt_row_major(scratch, stride);
}

// Adds the product for at most BLOCK_PIXELS pixels to `out`.
static void multiply(float *out, int out_stride, const windowed_product *product, wt_range pixels, wt_range columns,
                     float *scratch) {
  const int depth = product->window.y.taps * product->window.x.taps * product->window.channels;
  const float *panels = product->panels + columns.first / WT_NR * product->panel_stride;
  const int block_depth = depth > 0 ? wt_even_piece(depth, WT_KC, 4) : 0;
  for (int k = 0; k < depth; k += block_depth) {
    const wt_range block = {k, wt_min(block_depth, depth - k)};
    const wt_matrix left = im2col_block(&product->window, product->source, pixels, block, scratch, WT_KC);
    const wt_gemm_size size = {pixels.count, columns.count, block.count};
    wt_gemm_packed(out, out_stride, left, panels + k * WT_NR, product->panel_stride, size, true);
  }
}

static int depth_of(const wt_conv *conv) {
  return conv->taps * conv->window.channels;
}

// ---------------------------------------------------------------------------------------------------------------------
// Forward: out[pixel][filter] = sum over (tap, channel)

static int filter_panels(const wt_conv *conv) {
  return wt_divide_up(conv->filters, WT_NR);
}

static int pack_for_forward_tiles(const wt_call *call) {
  return wt_conv_of(call)->groups * filter_panels(wt_conv_of(call));
}

// A panel is [tap][channel][WT_NR filters].
static void pack_for_forward(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const int depth = depth_of(conv);
  const int channels = conv->window.channels;
  const wt_range filters = wt_piece(tile % filter_panels(conv), WT_NR, conv->filters);
  const float *weight = wt_in(call, WEIGHT) + (tile / filter_panels(conv) * conv->filters + filters.first) * depth;
  float *panel = (float *)call->work + tile * depth * WT_NR;
  for (int tap = 0; tap < conv->taps; tap++) {
    const wt_matrix by_channel = {weight + tap, conv->taps, depth, false};
    wt_gemm_pack(panel + tap * channels * WT_NR, 0, by_channel, channels, filters.count);
  }
}

static grid forward_grid(const wt_call *call) {
  return grid_of(wt_rows(&call->out.shape), wt_conv_of(call)->filters, depth_of(wt_conv_of(call)));
}

static int forward_tiles(const wt_call *call) {
  const grid tiles = forward_grid(call);
  return wt_conv_of(call)->groups * tiles.down * tiles.across;
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const grid tiles = forward_grid(call);
  const wt_range pixels = wt_piece(tile % tiles.down, tiles.pixels, wt_rows(&call->out.shape));
  const wt_range filters = wt_piece(tile / tiles.down % tiles.across, tiles.columns, conv->filters);
  const int group = tile / tiles.down / tiles.across;

  const int panel_stride = depth_of(conv) * WT_NR;
  const windowed_product product = {
      .window = conv->window,
      .source = wt_in(call, IN) + group * conv->window.channels,
      .panels = (const float *)call->work + group * filter_panels(conv) * panel_stride,
      .panel_stride = panel_stride,
  };
  const int stride = wt_width(&call->out.shape);
  const int first_filter = group * conv->filters + filters.first;
  const float *bias = wt_in(call, BIAS) ? wt_in(call, BIAS) + first_filter : NULL;
  for (int done = 0; done < pixels.count; done += BLOCK_PIXELS) {
    const wt_range block = {pixels.first + done, wt_min(BLOCK_PIXELS, pixels.count - done)};
    float *out = (float *)call->out.data + block.first * stride + first_filter;
    wt_fill_rows(out, block.count, stride, bias, filters.count);
    multiply(out, stride, &product, block, filters, scratch);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// The input's gradient: d_in[pixel][channel] = sum over (tap, filter)
//
// With a stride, a source position is read by only some of the taps, and which ones depends on its phase: the position
// modulo the stride. So each phase is a smaller convolution of d_out, with no zeros to multiply.

typedef struct {
  wt_window_axis axis; // over d_out, with an output for each source position of the phase
  int first_tap;
  int tap_step;
} phase_axis;

static int common_divisor(int a, int b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

static phase_axis reverse_axis(const wt_window_axis *forward, int phase) {
  const int tap_step = forward->stride / common_divisor(forward->stride, forward->dilation);
  int first_tap = 0;
  while (first_tap < forward->taps && (phase - wt_window_source(forward, 0, first_tap)) % forward->stride != 0) {
    first_tap++;
  }
  const wt_window_axis axis = {
      .source = forward->output,
      .output = wt_divide_up(forward->source - phase, forward->stride),
      .taps = wt_divide_up(forward->taps - first_tap, tap_step),
      .stride = 1,
      .dilation = -forward->dilation * tap_step / forward->stride,
      .origin = (phase - wt_window_source(forward, 0, first_tap)) / forward->stride,
  };
  return (phase_axis){axis, first_tap, tap_step};
}

static int phases_along(const wt_window_axis *axis) {
  return wt_min(axis->stride, axis->source);
}

static int phases_of(const wt_conv *conv) {
  return phases_along(&conv->window.y) * phases_along(&conv->window.x);
}

typedef struct {
  int top; // of the phase's first source pixel
  int left;
  phase_axis y;
  phase_axis x;
} stride_phase;

static stride_phase phase_at(const wt_conv *conv, int index) {
  const int top = index / phases_along(&conv->window.x);
  const int left = index % phases_along(&conv->window.x);
  return (stride_phase){top, left, reverse_axis(&conv->window.y, top), reverse_axis(&conv->window.x, left)};
}

static int taps_along_before(const wt_window_axis *axis, int phase) {
  int taps = 0;
  for (int earlier = 0; earlier < phase; earlier++) {
    taps += reverse_axis(axis, earlier).axis.taps;
  }
  return taps;
}

// Every tap belongs to one phase, and a panel holds the taps of one phase after those of another.
static int taps_before(const wt_conv *conv, const stride_phase *phase) {
  return taps_along_before(&conv->window.y, phase->top) * conv->window.x.taps +
         taps_along_before(&conv->window.x, phase->left) * phase->y.axis.taps;
}

static int channel_panels(const wt_conv *conv) {
  return wt_divide_up(conv->window.channels, WT_NR);
}

static int pack_for_input_tiles(const wt_call *call) {
  return call->d_in[IN] ? wt_conv_of(call)->groups * channel_panels(wt_conv_of(call)) : 0;
}

// A panel is [phase][tap][filter][WT_NR channels].
static void pack_for_input(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const wt_range channels = wt_piece(tile % channel_panels(conv), WT_NR, conv->window.channels);
  const int group = tile / channel_panels(conv);
  const float *weight = wt_in(call, WEIGHT) + group * conv->filters * depth_of(conv) + channels.first * conv->taps;
  for (int index = 0; index < phases_of(conv); index++) {
    const stride_phase phase = phase_at(conv, index);
    float *panel = (float *)call->work + (tile * conv->taps + taps_before(conv, &phase)) * conv->filters * WT_NR;
    for (int y = phase.y.first_tap; y < conv->window.y.taps; y += phase.y.tap_step) {
      for (int x = phase.x.first_tap; x < conv->window.x.taps; x += phase.x.tap_step) {
        const wt_matrix by_filter = {weight + y * conv->window.x.taps + x, depth_of(conv), conv->taps, false};
        wt_gemm_pack(panel, 0, by_filter, conv->filters, channels.count);
        panel += conv->filters * WT_NR;
      }
    }
  }
}

static int pixels_of(const wt_call *call, const stride_phase *phase) {
  return wt_batch(&call->out.shape) * phase->y.axis.output * phase->x.axis.output;
}

// Every phase gets the grid of the first, which has the most pixels.
static grid input_grid(const wt_call *call) {
  const wt_conv *conv = wt_conv_of(call);
  const stride_phase first = phase_at(conv, 0);
  const int most_taps =
      wt_divide_up(conv->window.y.taps, first.y.tap_step) * wt_divide_up(conv->window.x.taps, first.x.tap_step);
  return grid_of(pixels_of(call, &first), conv->window.channels, most_taps * conv->filters);
}

static int input_gradient_tiles(const wt_call *call) {
  const wt_conv *conv = wt_conv_of(call);
  const grid tiles = input_grid(call);
  return call->d_in[IN] ? conv->groups * phases_of(conv) * tiles.down * tiles.across : 0;
}

// Copies a block of a phase's pixels to where they lie among all the source's.
static void scatter(float *d_in, const float *block, const wt_window *window, const stride_phase *phase,
                    wt_range pixels, int channels) {
  const int across = phase->x.axis.output;
  const int down = phase->y.axis.output;
  for (int pixel = pixels.first; pixel < pixels.first + pixels.count; pixel++, block += channels) {
    const int x = phase->left + pixel % across * window->x.stride;
    const int y = phase->top + pixel / across % down * window->y.stride + pixel / across / down * window->y.source;
    wt_copy_strided(d_in + (y * window->x.source + x) * window->pixel_stride, 1, block, 1, channels);
  }
}

static void input_gradient(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const grid tiles = input_grid(call);
  const int part = tile / tiles.down / tiles.across;
  const int group = part / phases_of(conv);
  const stride_phase phase = phase_at(conv, part % phases_of(conv));
  const wt_range pixels = wt_piece(tile % tiles.down, tiles.pixels, pixels_of(call, &phase));
  const wt_range channels = wt_piece(tile / tiles.down % tiles.across, tiles.columns, conv->window.channels);

  const int panel_stride = conv->taps * conv->filters * WT_NR;
  const float *panels = (const float *)call->work + group * channel_panels(conv) * panel_stride;
  const windowed_product product = {
      .window = {phase.y.axis, phase.x.axis, conv->filters, wt_width(&call->out.shape)},
      .source = call->d_out + group * conv->filters,
      .panels = panels + taps_before(conv, &phase) * conv->filters * WT_NR,
      .panel_stride = panel_stride,
  };
  float *d_in = call->d_in[IN] + group * conv->window.channels + channels.first;
  const bool in_order = phases_of(conv) == 1;
  const int stride = in_order ? conv->window.pixel_stride : channels.count;
  for (int done = 0; done < pixels.count; done += BLOCK_PIXELS) {
    const wt_range block = {pixels.first + done, wt_min(BLOCK_PIXELS, pixels.count - done)};
    float *out = in_order ? d_in + block.first * stride : scratch + GATHERED_FLOATS;
    wt_fill_rows(out, block.count, stride, NULL, channels.count);
    multiply(out, stride, &product, block, channels, scratch);
    if (!in_order) {
      scatter(d_in, out, &conv->window, &phase, block, channels.count);
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// The weight's gradient: sum over pixels
//
// There are many pixels and may be few weights, so the pixels are split. Each split writes its own
// [group][tap, channel][filter] in work memory, and a second phase adds those up and restores the weight's layout.

typedef struct {
  int depth; // (tap, channel) pairs in a tile
  int filters;
  int pixels;
  int down;
  int across;
  int splits;
} weight_grid;

static weight_grid weight_grid_of(const wt_call *call) {
  const wt_conv *conv = wt_conv_of(call);
  weight_grid tiles = {
      .depth = wt_even_piece(depth_of(conv), WT_KC, WT_MR),
      .filters = wt_even_piece(conv->filters, WT_NC, WT_NR),
  };
  tiles.pixels = wt_min(2 * WT_TILE_PRODUCTS / (tiles.depth * tiles.filters), 8192);
  tiles.down = wt_divide_up(depth_of(conv), tiles.depth);
  tiles.across = wt_divide_up(conv->filters, tiles.filters);
  tiles.splits = wt_divide_up(wt_rows(&call->out.shape), tiles.pixels);
  return tiles;
}

static int weight_part_tiles(const wt_call *call) {
  const weight_grid tiles = weight_grid_of(call);
  return call->d_in[WEIGHT] ? tiles.splits * wt_conv_of(call)->groups * tiles.down * tiles.across : 0;
}

static void weight_part(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const weight_grid tiles = weight_grid_of(call);
  const wt_range depth = wt_piece(tile % tiles.down, tiles.depth, depth_of(conv));
  const wt_range filters = wt_piece(tile / tiles.down % tiles.across, tiles.filters, conv->filters);
  const int part = tile / tiles.down / tiles.across;
  const int group = part % conv->groups;
  const int all_pixels = wt_rows(&call->out.shape);
  const wt_range pixels = wt_piece(part / conv->groups, wt_divide_up(all_pixels, tiles.splits), all_pixels);

  const float *source = wt_in(call, IN) + group * conv->window.channels;
  const wt_matrix d_out = wt_row_major(call->d_out + group * conv->filters, wt_width(&call->out.shape));
  float *out = (float *)call->work + (part * depth_of(conv) + depth.first) * conv->filters + filters.first;
  const int block_pixels = wt_even_piece(pixels.count, WT_KC, 4);
  for (int done = 0; done < pixels.count; done += block_pixels) {
    const wt_range block = {pixels.first + done, wt_min(block_pixels, pixels.count - done)};
    const wt_matrix left = wt_transposed(im2col_block(&conv->window, source, block, depth, scratch, depth.count));
    const wt_gemm_size size = {depth.count, filters.count, block.count};
    wt_gemm(out, conv->filters, left, wt_matrix_from(d_out, block.first, filters.first), size, done > 0,
            scratch + GATHERED_FLOATS);
  }
}

enum {
  MERGED_FILTERS = 16
}; // a cache line of each row

static int weight_merge_tiles(const wt_call *call) {
  const wt_conv *conv = wt_conv_of(call);
  return call->d_in[WEIGHT] ? conv->groups * wt_divide_up(conv->filters, MERGED_FILTERS) : 0;
}

static void weight_merge(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const int depth = depth_of(conv);
  const int blocks = wt_divide_up(conv->filters, MERGED_FILTERS);
  const int group = tile / blocks;
  const wt_range filters = wt_piece(tile % blocks, MERGED_FILTERS, conv->filters);
  const int split_size = conv->groups * depth * conv->filters;
  const int other_splits = weight_grid_of(call).splits - 1;

  float *d_weight = call->d_in[WEIGHT] + (group * conv->filters + filters.first) * depth;
  for (int channel = 0; channel < conv->window.channels; channel++) {
    for (int tap = 0; tap < conv->taps; tap++) {
      const int row = group * depth + tap * conv->window.channels + channel;
      float *sums = (float *)call->work + row * conv->filters + filters.first;
      wt_sum_rows(sums, sums + split_size, other_splits, split_size, filters.count);
      wt_copy_strided(d_weight + channel * conv->taps + tap, depth, sums, 1, filters.count);
    }
  }
}

static const wt_phase FORWARD[WT_MAX_PHASES] = {{pack_for_forward_tiles, pack_for_forward}, {forward_tiles, forward}};

static const wt_phase BACKWARD[WT_MAX_PHASES] = {
    {pack_for_input_tiles, pack_for_input}, {input_gradient_tiles, input_gradient},
    {weight_part_tiles, weight_part},       {weight_merge_tiles, weight_merge},
    {wt_bias_sum_tiles, wt_bias_sum},       {wt_bias_merge_tiles, wt_bias_merge},
};

void wt_conv_plan_gemm(wt_call *call) {
  const wt_conv *conv = wt_conv_of(call);
  const double panel_row_bytes = (double)conv->groups * conv->taps * WT_NR * sizeof(float);
  const double for_input = panel_row_bytes * channel_panels(conv) * conv->filters;
  const double for_weight = wt_shape_volume(&call->in[WEIGHT].shape) * weight_grid_of(call).splits * sizeof(float);
  call->forward = FORWARD;
  call->backward = BACKWARD;
  call->forward_work_bytes = panel_row_bytes * filter_panels(conv) * conv->window.channels;
  call->backward_work_bytes =
      fmax(call->wants_gradient[IN] ? for_input : 0, call->wants_gradient[WEIGHT] ? for_weight : 0);
}
