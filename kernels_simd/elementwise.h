// Functions of one or two values, applied along a run. An output may be the same memory as an input.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  WT_RELU,
  WT_RELU6,
  WT_LEAKY_RELU, // alpha is the slope below zero
  WT_ELU,        // alpha is the depth
  WT_SIGMOID,
  WT_TANH,
  WT_SILU,
  WT_GELU,
  WT_GELU_TANH,
  WT_HARD_SIGMOID,
  WT_HARD_SWISH,
  WT_SOFTPLUS,
  WT_ERF,
  WT_EXP,
  WT_LOG,
  WT_SQRT,
  WT_SQUARE,
  WT_ABS,
  WT_AFFINE, // alpha * x + beta
  WT_HUBER,  // alpha is where it turns from square to linear
} wt_unary_kind;

typedef struct {
  wt_unary_kind kind;
  float alpha;
  float beta;
} wt_unary;

// Whether the derivative is worked out from the output, which frees the input to be overwritten.
static inline bool wt_unary_derives_from_output(wt_unary_kind kind) {
  return kind == WT_RELU || kind == WT_RELU6 || kind == WT_SIGMOID || kind == WT_TANH || kind == WT_HARD_SIGMOID ||
         kind == WT_EXP || kind == WT_SQRT;
}

void wt_unary_forward(float *out, const float *in, wt_unary function, int count);
// `kept` is the output or the input, as `wt_unary_derives_from_output` says.
void wt_unary_backward(float *d_in, const float *d_out, const float *kept, wt_unary function, int count);

typedef enum {
  WT_ADD,
  WT_SUB,
  WT_MUL,
  WT_DIV,
  WT_MAXIMUM,
  WT_GREATER,       // 1 or 0
  WT_GREATER_EQUAL, // 1 or 0
  WT_KEEP_WHERE,    // a where b is not 0, and 0 elsewhere, even if a is not finite
  WT_LOGIT_LOSS,    // binary cross-entropy of the logit a and the probability b
  WT_LOGIT_MATCH,   // 1 if the logit a and the probability b favour the same side, or else 0
} wt_binary_kind;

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
