// Max and average pooling over [height, width, channels], with the window in the attribute `size`. With `global` the
// window is the whole image.
#include "ops/families.h"
#include "ops/window_rule.h"

// Padding that is asked for by number counts in an average, as in PyTorch; that of `same` does not, as in TensorFlow.
// With `skipsPadding` none does.
static bool counts_padding(const wt_call *call) {
  return wt_attribute_value(call, "same") == 0 && wt_attribute_or(call, "skipsPadding", 0) == 0;
}

static bool always_touches_image(const wt_window_axis *axis) {
  return axis->dilation == 1 && axis->origin + axis->taps > 0 &&
         wt_window_source(axis, axis->output - 1, 0) < axis->source;
}

static bool shape(wt_call *call, wt_status *status) {
  const int *image = call->in[0].shape.dims;
  const bool is_global = wt_attribute_value(call, "global") != 0;
  int taps[2] = {is_global ? image[0] : 2, is_global ? image[1] : 2};
  wt_window *window = &call->settings.pooling.window;
  if (!wt_expect_rank(call, 0, 3, 3, status) || !wt_read_integers(call, "size", taps, 2, 1, status) ||
      !wt_window_rule(call, &call->in[0].shape, taps, window, status)) {
    return false;
  }
  if (!always_touches_image(&window->y) || !always_touches_image(&window->x)) {
    return wt_reject(call, status, "needs less padding than the size of its window, and no dilation");
  }
  call->settings.pooling.counts_padding = counts_padding(call);
  call->absorbs = call->op->variant == WT_POOL_MAX ? WT_ABSORBS_RELU_BEFORE : 0;
  return true;
}

const wt_rules WT_POOL_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
};
