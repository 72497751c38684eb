// Max and average pooling over [height, width, channels], with the window in the attribute `size`. With `global` the
// window is the whole image.
#include "ops/families.h"
#include "ops/window_rule.h"

static const wt_window *window_of(const wt_call *call) {
  return (const wt_window *)call->plan;
}

static bool is_max(const wt_call *call) {
  return call->op->variant == WT_POOL_MAX;
}

// Padding that is asked for by number counts in an average, as in PyTorch; that of `same` does not, as in TensorFlow.
// With `skipsPadding` none does.
static bool counts_padding(const wt_call *call) {
  return wt_attribute_or(call, "same", 0) == 0 && wt_attribute_or(call, "skipsPadding", 0) == 0;
}

static bool always_touches_image(const wt_window_axis *axis) {
  return axis->dilation == 1 && axis->origin + axis->taps > 0 &&
         wt_window_source(axis, axis->output - 1, 0) < axis->source;
}

static bool shape(wt_call *call, wt_status *status) {
  const int *image = call->in[0].shape.dims;
  const bool is_global = wt_attribute_or(call, "global", 0) != 0;
  int taps[2] = {is_global ? image[0] : 2, is_global ? image[1] : 2};
  wt_window *window = (wt_window *)call->plan;
  if (!wt_expect_rank(call, 0, 3, 3, status) || !wt_read_integers(call, "size", taps, 2, 1, status) ||
      !wt_window_rule(call, &call->in[0].shape, taps, window, status)) {
    return false;
  }
  if (!always_touches_image(&window->y) || !always_touches_image(&window->x)) {
    return wt_reject(call, status, "needs less padding than the size of its window, and no dilation");
  }
  call->absorbs = is_max(call) ? WT_ABSORBS_RELU_BEFORE : 0;
  if (is_max(call) && call->wants_gradient[0]) {
    call->saved_bytes = wt_shape_volume(&call->out.shape) * sizeof(int32_t);
  }
  return true;
}

static int cost(const wt_call *call) {
  return window_of(call)->y.taps * window_of(call)->x.taps;
}

static int forward_tiles(const wt_call *call) {
  return wt_image_row_tiles(&call->out.shape, cost(call));
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_window *window = window_of(call);
  const wt_range rows = wt_image_row_tile(&call->out.shape, cost(call), tile);
  const int row_size = window->x.output * window->channels;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *image = wt_in(call, 0) + row / window->y.output * wt_sample_size(&call->in[0].shape);
    float *out = (float *)call->out.data + row * row_size;
    if (is_max(call)) {
      int32_t *winners = call->saved ? (int32_t *)call->saved + row * row_size : NULL;
      wt_max_pool_forward(out, winners, image, window, call->fusion.rectifies, row % window->y.output);
    } else {
      wt_average_pool_forward(out, image, window, counts_padding(call), row % window->y.output);
    }
  }
}

static int backward_tiles(const wt_call *call) {
  return wt_image_row_tiles(&call->in[0].shape, cost(call));
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_window *window = window_of(call);
  const wt_range rows = wt_image_row_tile(&call->in[0].shape, cost(call), tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const int image = row / window->y.source * wt_sample_size(&call->out.shape);
    float *d_in = call->d_in[0] + row * window->x.source * window->channels;
    if (is_max(call)) {
      wt_max_pool_backward(d_in, call->d_out + image, (int32_t *)call->saved + image, window, row % window->y.source);
    } else {
      wt_average_pool_backward(d_in, call->d_out + image, window, counts_padding(call), row % window->y.source);
    }
  }
}

const wt_rules WT_POOL_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
