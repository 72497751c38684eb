// Elementwise functions and recurrent cells, by the names that ops and kernels share.
#pragma once

#include <stdbool.h>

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

// What a norm may end in, in both its passes.
typedef enum {
  WT_ENDS_PLAIN,
  WT_ENDS_IN_RELU,
  WT_ENDS_IN_HARD_SWISH
} wt_ending;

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

// Whether a side's gradient is the output's, but for summing over broadcast axes.
static inline bool wt_binary_has_unit_slope(wt_binary_kind kind, int side) {
  return kind == WT_ADD || (kind == WT_SUB && side == 0);
}

// The gates of the recurrent cells, in PyTorch's order.
enum {
  WT_LSTM_GATES = 4, // input, forget, candidate, output
  WT_GRU_GATES = 3,  // reset, update, candidate
};
