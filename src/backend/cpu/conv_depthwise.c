// Convolution with one filter for each channel, which has no matrix product in it.
#include "backend/cpu/conv.h"
#include "kernels_simd/vector.h"

// The kernels see all the channels at once.
static wt_window whole_window(const wt_conv *conv) {
  wt_window window = conv->window;
  window.channels = conv->groups;
  return window;
}

static wt_shape images_shape(const wt_conv *conv) {
  return (wt_shape){conv->batch, 3, {conv->window.y.source, conv->window.x.source, conv->groups}};
}

static wt_shape filtered_shape(const wt_conv *conv) {
  return (wt_shape){conv->batch, 3, {conv->window.y.output, conv->window.x.output, conv->groups}};
}

static double weight_bytes(const wt_conv *conv) {
  return (double)wt_conv_weight_size(conv) * sizeof(float);
}

static int one_tile(const wt_conv *conv) {
  return 1;
}

// Puts the weight into work memory as [tap][channel].
static void arrange_weight(const wt_conv_job *job, int tile, float *scratch) {
  const wt_conv *conv = job->conv;
  for (int tap = 0; tap < conv->taps; tap++) {
    wt_copy_strided(job->work + tap * conv->groups, 1, job->weight + tap, conv->taps, conv->groups);
  }
}

static int filtering_tiles(const wt_conv *conv) {
  const wt_shape filtered = filtered_shape(conv);
  return wt_image_row_tiles(&filtered, conv->taps);
}

static wt_range filtered_rows(const wt_conv *conv, int tile) {
  const wt_shape filtered = filtered_shape(conv);
  return wt_image_row_tile(&filtered, conv->taps, tile);
}

static const float *image_behind(const wt_conv_job *job, int filtered_row) {
  return job->images + filtered_row / job->conv->window.y.output * wt_resampling_image_size(&job->conv->resampling);
}

static void filter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_window window = whole_window(job->conv);
  const wt_range rows = filtered_rows(job->conv, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *out = job->filtered + row * window.x.output * window.channels;
    wt_depthwise_forward(out, image_behind(job, row), job->work, &window, row % window.y.output);
    wt_epilogue_apply(&job->epilogue, out, window.x.output, window.channels, (wt_range){0, window.channels});
  }
}

static int unfiltering_tiles(const wt_conv *conv) {
  const wt_shape images = images_shape(conv);
  return wt_image_row_tiles(&images, conv->taps);
}

static void unfilter(const wt_conv_job *job, int tile, float *scratch) {
  const wt_window window = whole_window(job->conv);
  const wt_shape images = images_shape(job->conv);
  const wt_range rows = wt_image_row_tile(&images, job->conv->taps, tile);
  const int filtered_size = window.y.output * window.x.output * window.channels;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *d_out = job->filtered + row / window.y.source * filtered_size;
    float *d_in = job->images + row * window.x.source * window.channels;
    wt_depthwise_backward(d_in, d_out, job->work, &window, row % window.y.source);
  }
}

static double split_bytes(const wt_conv *conv) {
  return weight_bytes(conv) * filtering_tiles(conv);
}

// Each tile sums its own rows into its own [tap][channel] of work memory.
static void weight_part(const wt_conv_job *job, int tile, float *scratch) {
  const wt_window window = whole_window(job->conv);
  const wt_range rows = filtered_rows(job->conv, tile);
  const int size = wt_conv_weight_size(job->conv);
  float *part = job->work + tile * size;
  wt_fill_rows(part, 1, 0, NULL, size);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *d_out = job->filtered + row * window.x.output * window.channels;
    wt_depthwise_weight_gradient(part, d_out, image_behind(job, row), &window, row % window.y.output);
  }
}

static int weight_merge_tiles(const wt_conv *conv) {
  return conv->taps;
}

static void weight_merge(const wt_conv_job *job, int tap, float *scratch) {
  const wt_conv *conv = job->conv;
  const int size = wt_conv_weight_size(conv);
  float *first_part = job->work + tap * conv->groups;
  wt_sum_rows(first_part, first_part + size, filtering_tiles(conv) - 1, size, conv->groups);
  wt_copy_strided(job->weight + tap, conv->taps, first_part, 1, conv->groups);
}

const wt_conv_method WT_CONV_DEPTHWISE = {
    .to_filtered = {weight_bytes, {{one_tile, arrange_weight}, {filtering_tiles, filter}}},
    .to_images = {weight_bytes, {{one_tile, arrange_weight}, {unfiltering_tiles, unfilter}}},
    .to_weight = {split_bytes, {{filtering_tiles, weight_part}, {weight_merge_tiles, weight_merge}}},
};
