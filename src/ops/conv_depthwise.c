// Convolution with one filter for each channel, which has no matrix product in it.
#include "kernels_simd/vector.h"
#include "ops/conv.h"
#include "ops/summation.h"

enum {
  IN = WT_CONV_IN,
  WEIGHT = WT_CONV_WEIGHT,
  BIAS = WT_CONV_BIAS
};

// The kernels see all the channels at once.
static wt_window whole_window(const wt_call *call) {
  wt_window window = wt_conv_of(call)->window;
  window.channels = window.pixel_stride;
  return window;
}

// Puts the weight into work memory as [tap][channel].
static void arrange_weight(const wt_call *call, int tile, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  for (int tap = 0; tap < conv->taps; tap++) {
    wt_copy_strided((float *)call->work + tap * conv->groups, 1, wt_in(call, WEIGHT) + tap, conv->taps, conv->groups);
  }
}

static int output_tiles(const wt_call *call) {
  return wt_image_row_tiles(&call->out.shape, wt_conv_of(call)->taps);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_window window = whole_window(call);
  const wt_range rows = wt_image_row_tile(&call->out.shape, wt_conv_of(call)->taps, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *image = wt_in(call, IN) + row / window.y.output * wt_sample_size(&call->in[IN].shape);
    float *out = (float *)call->out.data + row * window.x.output * window.channels;
    wt_depthwise_forward(out, image, call->work, &window, row % window.y.output);
    if (wt_in(call, BIAS)) {
      wt_add_to_rows(out, window.x.output, window.channels, wt_in(call, BIAS), window.channels);
    }
  }
}

static int arrange_for_input_tiles(const wt_call *call) {
  return call->d_in[IN] ? 1 : 0;
}

static int input_gradient_tiles(const wt_call *call) {
  return call->d_in[IN] ? wt_image_row_tiles(&call->in[IN].shape, wt_conv_of(call)->taps) : 0;
}

static void input_gradient(const wt_call *call, int tile, float *scratch) {
  const wt_window window = whole_window(call);
  const wt_range rows = wt_image_row_tile(&call->in[IN].shape, wt_conv_of(call)->taps, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *d_out = call->d_out + row / window.y.source * wt_sample_size(&call->out.shape);
    float *d_in = call->d_in[IN] + row * window.x.source * window.channels;
    wt_depthwise_backward(d_in, d_out, call->work, &window, row % window.y.source);
  }
}

static int weight_part_tiles(const wt_call *call) {
  return call->d_in[WEIGHT] ? output_tiles(call) : 0;
}

// Each tile sums its own rows into its own [tap][channel] of work memory.
static void weight_part(const wt_call *call, int tile, float *scratch) {
  const wt_window window = whole_window(call);
  const wt_range rows = wt_image_row_tile(&call->out.shape, wt_conv_of(call)->taps, tile);
  const int size = wt_elements(&call->in[WEIGHT].shape);
  float *part = (float *)call->work + tile * size;
  wt_fill_rows(part, 1, 0, NULL, size);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *image = wt_in(call, IN) + row / window.y.output * wt_sample_size(&call->in[IN].shape);
    const float *d_out = call->d_out + row * window.x.output * window.channels;
    wt_depthwise_weight_gradient(part, d_out, image, &window, row % window.y.output);
  }
}

static int weight_merge_tiles(const wt_call *call) {
  return call->d_in[WEIGHT] ? wt_conv_of(call)->taps : 0;
}

static void weight_merge(const wt_call *call, int tap, float *scratch) {
  const wt_conv *conv = wt_conv_of(call);
  const int size = conv->taps * conv->groups;
  float *first_part = (float *)call->work + tap * conv->groups;
  wt_sum_rows(first_part, first_part + size, output_tiles(call) - 1, size, conv->groups);
  wt_copy_strided(call->d_in[WEIGHT] + tap, conv->taps, first_part, 1, conv->groups);
}

static const wt_phase FORWARD[WT_MAX_PHASES] = {{wt_one_tile, arrange_weight}, {output_tiles, forward}};

static const wt_phase BACKWARD[WT_MAX_PHASES] = {
    {arrange_for_input_tiles, arrange_weight}, {input_gradient_tiles, input_gradient},
    {weight_part_tiles, weight_part},          {weight_merge_tiles, weight_merge},
    {wt_bias_sum_tiles, wt_bias_sum},          {wt_bias_merge_tiles, wt_bias_merge},
};

void wt_conv_plan_depthwise(wt_call *call) {
  const double weight_bytes = wt_shape_volume(&call->in[WEIGHT].shape) * sizeof(float);
  call->forward = FORWARD;
  call->backward = BACKWARD;
  call->forward_work_bytes = weight_bytes;
  call->backward_work_bytes = weight_bytes * (call->wants_gradient[WEIGHT] ? output_tiles(call) : 1);
}
