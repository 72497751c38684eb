// Max and average pooling, a row of an image at a time.
#include "backend/cpu/op.h"
#include "kernels_simd/window.h"

static const wt_window *window_of(const wt_cpu_call *call) {
  return &call->node->settings.pooling.window;
}

static bool counts_padding(const wt_cpu_call *call) {
  return call->node->settings.pooling.counts_padding;
}

static bool is_max(const wt_cpu_call *call) {
  return call->node->op->variant == WT_POOL_MAX;
}

// Max pooling saves which tap each output came from.
static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  if (is_max(call) && call->node->wants_gradient[0]) {
    needs->saved_bytes = wt_shape_volume(&call->out.shape) * sizeof(int32_t);
  }
}

static int cost(const wt_cpu_call *call) {
  return window_of(call)->y.taps * window_of(call)->x.taps;
}

static int forward_tiles(const wt_cpu_call *call) {
  return wt_image_row_tiles(&call->out.shape, cost(call));
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_window *window = window_of(call);
  const wt_range rows = wt_image_row_tile(&call->out.shape, cost(call), tile);
  const int row_size = window->x.output * window->channels;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *image = wt_in(call, 0) + row / window->y.output * wt_sample_size(&call->in[0].shape);
    float *out = (float *)call->out.data + row * row_size;
    if (is_max(call)) {
      int32_t *winners = call->saved ? (int32_t *)call->saved + row * row_size : NULL;
      wt_max_pool_forward(out, winners, image, window, call->node->fusion.rectifies, row % window->y.output);
    } else {
      wt_average_pool_forward(out, image, window, counts_padding(call), row % window->y.output);
    }
  }
}

static int backward_tiles(const wt_cpu_call *call) {
  return wt_image_row_tiles(&call->in[0].shape, cost(call));
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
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

const wt_cpu_op WT_CPU_POOL = {
    .rules = &WT_POOL_RULES,
    .schedule = schedule,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
