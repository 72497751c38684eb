#include "backend/cpu/conv_phases.h"

static int common_divisor(int a, int b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

static wt_phase_axis reverse_axis(const wt_window_axis *forward, int phase) {
  const int tap_step = forward->stride / common_divisor(forward->stride, forward->dilation);
  int first_tap = 0;
  while (first_tap < forward->taps && (phase - wt_window_source(forward, 0, first_tap)) % forward->stride != 0) {
    first_tap++;
  }
  const int taps = wt_divide_up(forward->taps - first_tap, tap_step);
  const int dilation = forward->dilation * tap_step / forward->stride;
  const wt_window_axis axis = {
      .source = forward->output,
      .output = wt_divide_up(forward->source - phase, forward->stride),
      .taps = taps,
      .stride = 1,
      .dilation = dilation,
      .origin = (phase - wt_window_source(forward, 0, first_tap)) / forward->stride - (taps - 1) * dilation,
  };
  return (wt_phase_axis){axis, first_tap, tap_step};
}

static int phases_along(const wt_window_axis *axis) {
  return wt_min(axis->stride, axis->source);
}

int wt_stride_phases(const wt_conv *conv) {
  return phases_along(&conv->window.y) * phases_along(&conv->window.x);
}

wt_stride_phase wt_stride_phase_at(const wt_conv *conv, int index) {
  const int top = index / phases_along(&conv->window.x);
  const int left = index % phases_along(&conv->window.x);
  return (wt_stride_phase){top, left, reverse_axis(&conv->window.y, top), reverse_axis(&conv->window.x, left)};
}

static int taps_along_before(const wt_window_axis *axis, int phase) {
  int taps = 0;
  for (int tap = 0; tap < axis->taps; tap++) {
    const int remainder = wt_window_source(axis, 0, tap) % axis->stride;
    taps += (remainder < 0 ? remainder + axis->stride : remainder) < phase;
  }
  return taps;
}

int wt_taps_before(const wt_conv *conv, const wt_stride_phase *phase) {
  return taps_along_before(&conv->window.y, phase->top) * conv->window.x.taps +
         taps_along_before(&conv->window.x, phase->left) * phase->y.axis.taps;
}

int wt_phase_source(const wt_conv *conv, const wt_stride_phase *phase, int pixel) {
  const wt_window *window = &conv->window;
  if (window->y.stride * window->x.stride == 1) {
    return pixel;
  }
  const int row = pixel / phase->x.axis.output;
  const int image = row / phase->y.axis.output;
  const int x = phase->left + (pixel - row * phase->x.axis.output) * window->x.stride;
  const int y = phase->top + (row - image * phase->y.axis.output) * window->y.stride;
  return (image * window->y.source + y) * window->x.source + x;
}
