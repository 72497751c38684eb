// Convolution with one filter for each channel, which has no matrix product in it. Each pass lists where the taps of a
// block of pixels lie, with a pixel of zeros for the padding, so that one kernel serves every stride, edge and pass.
#include "backend/cpu/conv.h"
#include "backend/cpu/conv_phases.h"
#include "kernels_simd/vector.h"
#include "runtime/pool.h"

enum {
  BLOCK_PIXELS = 192, // listed at once
  FEWEST_PIXELS = 24,
  BLOCK_FLOATS = 32 * 1024, // of the source, which the second-level cache then holds
  TILE_PRODUCTS = WT_TILE_PRODUCTS / 8,
  FILTERED_CHANNELS = 64, // at once, so that their weights and a few rows stay in the first-level cache
  SUMMED_CHANNELS = 16,   // the same for a whole block of pixels
};

_Static_assert((BLOCK_PIXELS + 1) * WT_MOST_DEPTHWISE_TAPS * sizeof(float *) < WT_SCRATCH_FLOATS * sizeof(float),
               "scratch is too small");

// Whole blocks, where the work allows.
static int tile_pixels(const wt_conv *conv) {
  const int affordable = wt_max(TILE_PRODUCTS / conv->taps / conv->groups, 1);
  return affordable > BLOCK_PIXELS ? wt_min(affordable / BLOCK_PIXELS, 16) * BLOCK_PIXELS : affordable;
}

static int pixel_tiles(const wt_conv *conv) {
  return wt_divide_up(wt_conv_pixels(conv), tile_pixels(conv));
}

static int block_pixels(const wt_conv *conv) {
  const int strides = wt_min(conv->window.y.stride * conv->window.x.stride, BLOCK_PIXELS);
  return wt_clamp(BLOCK_FLOATS / conv->groups / strides / FEWEST_PIXELS * FEWEST_PIXELS, FEWEST_PIXELS, BLOCK_PIXELS);
}

static wt_range block_of(const wt_conv *conv, wt_range pixels, int done) {
  return (wt_range){pixels.first + done, wt_min(block_pixels(conv), pixels.count - done)};
}

// Work memory starts with the pixel of zeros. Weights in it are [tap][channel].
static float *tap_in_work(const wt_conv_job *job, int tap) {
  return job->work + (1 + tap) * job->conv->groups;
}

static double weight_bytes(const wt_conv *conv) {
  return (conv->taps + 1.0) * conv->groups * sizeof(float);
}

static int one_tile(const wt_conv *conv) {
  return 1;
}

static void arrange_tap(const wt_conv_job *job, int place, int tap) {
  wt_copy_strided(tap_in_work(job, place), 1, job->weight + tap, job->conv->taps, job->conv->groups);
}

// The source pixels that lie under a block, going by where it starts and ends in the batch.
static void prefetch_under(const wt_view *view, wt_range block) {
  const wt_window *window = &view->window;
  const double scale = (double)window->y.source * window->x.source / (window->y.output * window->x.output);
  const int channels = view->resampling.pixel_stride;
  wt_prefetch(view->images + (int)(block.first * scale) * channels, (int)(block.count * scale) * channels);
}

// Scratch holds where each pixel's sums go, which the caller fills in, and then the list of taps.
static void sum_taps(const wt_conv_job *job, const wt_view *view, int first_tap, wt_range block, float **outs) {
  const int taps = view->window.y.taps * view->window.x.taps;
  const float **list = (const float **)outs + BLOCK_PIXELS;
  prefetch_under(view, block);
  wt_window_list_taps(list, view, block, job->work);
  const wt_depthwise_sums sums = {
      .outs = outs,
      .targets = block.count,
      .terms = taps,
      .factors = list,
      .target_step = taps,
      .term_step = 1,
      .common = tap_in_work(job, first_tap),
      .channels = job->conv->groups,
  };
  wt_depthwise_sum(&sums, FILTERED_CHANNELS);
}

// ---------------------------------------------------------------------------------------------------------------------
// To the filtered images

static void arrange_weight(const wt_conv_job *job, int tile, float *scratch) {
  wt_fill_rows(job->work, 1, 0, NULL, job->conv->groups);
  for (int tap = 0; tap < job->conv->taps; tap++) {
    arrange_tap(job, tap, tap);
  }
}

static void filter(const wt_conv_job *job, int tile, float *scratch) {
  const int channels = job->conv->groups;
  const wt_view view = wt_conv_view(job, 0);
  const wt_range pixels = wt_piece(tile, tile_pixels(job->conv), wt_conv_pixels(job->conv));
  float **outs = (float **)scratch;
  for (int done = 0; done < pixels.count; done += block_pixels(job->conv)) {
    const wt_range block = block_of(job->conv, pixels, done);
    for (int i = 0; i < block.count; i++) {
      outs[i] = job->filtered + (block.first + i) * channels;
    }
    sum_taps(job, &view, 0, block, outs);
    wt_epilogue_apply(&job->epilogue, job->filtered + block.first * channels, block.count, channels,
                      (wt_range){0, channels});
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the images

static void arrange_by_phase(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  wt_fill_rows(job->work, 1, 0, NULL, conv->groups);
  for (int index = 0; index < wt_stride_phases(conv); index++) {
    const wt_stride_phase phase = wt_stride_phase_at(conv, index);
    int place = wt_taps_before(conv, &phase) + wt_phase_taps(&phase);
    for (int y = phase.y.first_tap; y < conv->window.y.taps; y += phase.y.tap_step) {
      for (int x = phase.x.first_tap; x < conv->window.x.taps; x += phase.x.tap_step) {
        arrange_tap(job, --place, y * conv->window.x.taps + x);
      }
    }
  }
}

// A phase's tiles lie among those of the others that cover the same part of the images.
static int unfiltering_tiles(const wt_conv *conv) {
  const wt_stride_phase first = wt_stride_phase_at(conv, 0);
  return wt_stride_phases(conv) * wt_divide_up(conv->batch * wt_phase_pixels(&first), tile_pixels(conv));
}

static void unfilter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const int phases = wt_stride_phases(conv);
  const wt_stride_phase phase = wt_stride_phase_at(conv, tile % phases);
  const wt_view view = wt_conv_view_back(job, 0, phase.y.axis, phase.x.axis);
  const wt_range pixels = wt_piece(tile / phases, tile_pixels(conv), conv->batch * wt_phase_pixels(&phase));
  const int step = conv->window.x.stride * conv->groups;
  float **outs = (float **)scratch;
  for (int done = 0; done < pixels.count; done += block_pixels(job->conv)) {
    const wt_range block = block_of(job->conv, pixels, done);
    for (int i = 0; i < block.count;) {
      const int row_end = wt_min(wt_round_up(block.first + i + 1, phase.x.axis.output) - block.first, block.count);
      float *out = job->images + wt_phase_source(conv, &phase, block.first + i) * conv->groups;
      for (; i < row_end; i++, out += step) {
        outs[i] = out;
      }
    }
    sum_taps(job, &view, wt_taps_before(conv, &phase), block, outs);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// To the weight. Each tile has work memory of its own: zeros, the sums of one block, and then those of all its blocks.

static int part_floats(const wt_conv *conv) {
  return (1 + 2 * conv->taps) * conv->groups;
}

static double split_bytes(const wt_conv *conv) {
  return (double)part_floats(conv) * pixel_tiles(conv) * sizeof(float);
}

static void weight_part(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  const int size = wt_conv_weight_size(conv);
  const wt_view view = wt_conv_view(job, 0);
  const wt_range pixels = wt_piece(tile, tile_pixels(conv), wt_conv_pixels(conv));
  float *zeros = job->work + tile * part_floats(conv);
  float *latest = zeros + conv->groups;
  float *total = latest + size;
  float **outs = (float **)scratch;
  const float **list = (const float **)outs + conv->taps;
  wt_fill_rows(zeros, 1, 0, NULL, conv->groups);
  for (int done = 0; done < pixels.count; done += block_pixels(job->conv)) {
    const wt_range block = block_of(job->conv, pixels, done);
    for (int tap = 0; tap < conv->taps; tap++) {
      outs[tap] = (done == 0 ? total : latest) + tap * conv->groups;
    }
    prefetch_under(&view, block);
    wt_prefetch(job->filtered + block.first * conv->groups, block.count * conv->groups);
    wt_window_list_taps(list, &view, block, zeros);
    const wt_depthwise_sums sums = {
        .outs = outs,
        .targets = conv->taps,
        .terms = block.count,
        .factors = list,
        .target_step = 1,
        .term_step = conv->taps,
        .common = job->filtered + block.first * conv->groups,
        .channels = conv->groups,
    };
    wt_depthwise_sum(&sums, SUMMED_CHANNELS);
    wt_sum_rows(total, latest, done == 0 ? 0 : 1, 0, size);
  }
}

static int weight_merge_tiles(const wt_conv *conv) {
  return conv->taps;
}

static void weight_merge(const wt_conv_job *job, int tap, float *scratch) {
  const wt_conv *conv = job->conv;
  float *first_part = tap_in_work(job, conv->taps + tap);
  wt_sum_rows(first_part, first_part + part_floats(conv), pixel_tiles(conv) - 1, part_floats(conv), conv->groups);
  wt_copy_strided(job->weight + tap, conv->taps, first_part, 1, conv->groups);
}

const wt_conv_method WT_CONV_DEPTHWISE = {
    .to_filtered = {weight_bytes, {{one_tile, arrange_weight}, {pixel_tiles, filter}}},
    .to_images = {weight_bytes, {{one_tile, arrange_by_phase}, {unfiltering_tiles, unfilter}}},
    .to_weight = {split_bytes, {{pixel_tiles, weight_part}, {weight_merge_tiles, weight_merge}}},
};
