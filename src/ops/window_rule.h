// The shape rule that convolution and pooling share.
#pragma once

#include "ops/op.h"

// Lays a window of `taps` (down, across) over an image, by the attributes `strides`, `dilation`, and either `same` or
// `padding` (top, bottom, left, right). Sets the output's shape, with as many channels as the input.
bool wt_window_rule(wt_call *call, const wt_shape *image, const int taps[2], wt_window *window, wt_status *status);
// The window whose output is input 0. `same` makes the op's output the input times the strides, and `outputPadding`
// chooses among the sizes that a stride leaves open.
bool wt_transposed_window_rule(wt_call *call, const int taps[2], wt_window *window, wt_status *status);
