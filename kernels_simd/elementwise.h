// Functions of one or two values, applied along a run. An output may be the same memory as an input.
#pragma once

#include "base/functions.h"

#include <stdint.h>

void wt_unary_forward(float *out, const float *in, wt_unary function, int count);
// `kept` is the output or the input, as `wt_unary_derives_from_output` says.
void wt_unary_backward(float *d_in, const float *d_out, const float *kept, wt_unary function, int count);

// One value repeated if `step` is 0, or a run of them if it is 1.
typedef struct {
  const float *data;
  int step;
} wt_operand;

void wt_binary_forward(float *out, wt_operand a, wt_operand b, wt_binary_kind kind, int count);
// The gradient of the first operand, or of the second, before any summing over broadcast axes.
void wt_binary_backward(float *d_operand, const float *d_out, wt_operand a, wt_operand b, wt_binary_kind kind,
                        bool of_second, int count);

// out = silu(gate) * up
void wt_swiglu_forward(float *out, const float *gate, const float *up, int count);
// Either gradient may be NULL, and `d_gate` may be `d_out`.
void wt_swiglu_backward(float *d_gate, float *d_up, const float *d_out, const float *gate, const float *up, int count);

// Zeroes each value with probability `rate` and scales up the rest. The choice depends on the key and on the value's
// index, which starts at `first`, so the backward pass is the same call.
void wt_dropout(float *out, const float *in, float rate, uint64_t key, int first, int count);
