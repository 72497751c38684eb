#include "base/integers.h"
#include "kernels_simd/elementwise.h"
#include "kernels_simd/transcendental.h"
#include "kernels_simd/vector.h"

#include <stddef.h>

static const float GELU_CUBIC = 0.044715F;
static const float TWICE_ROOT_TWO_OVER_PI = 1.5957691216F;
static const float ONE_OVER_ROOT_TWO_PI = 0.3989422804F;
static const float TWO_OVER_ROOT_PI = 1.1283791671F;
static const float ROOT_TWO = 1.4142135624F;

static inline f32x4 clamp(f32x4 x, float lowest, float highest) {
  return at_most(at_least(x, splat(lowest)), splat(highest));
}

// Either GELU is an exponent, its exponential, and what follows from that `tail`. Tails that no longer matter beside 1
// are cut, so that products with them stay normal.
static inline f32x4 gelu_exponent(wt_unary_kind kind, f32x4 x) {
  if (kind == WT_GELU) {
    return at_least(x * x * constant(-0.5F), constant(-41));
  }
  // (1 + tanh(u)) / 2 is 1 / (1 + e^(-2u)).
  const f32x4 slope =
      multiply_add(x * x, constant(-TWICE_ROOT_TWO_OVER_PI * GELU_CUBIC), constant(-TWICE_ROOT_TWO_OVER_PI));
  return at_least(at_most(x * slope, constant(41)), constant(-41));
}

static inline f32x4 gelu_tail(wt_unary_kind kind, f32x4 x) {
  return scaled_exponential(gelu_exponent(kind, x), 0);
}

static inline f32x4 gelu_density(f32x4 tail) {
  return keep(~(tail < constant(2.5e-18F)), tail);
}

// e^(-x^2 / 2).
static inline f32x4 bell(f32x4 x) {
  return gelu_density(gelu_tail(WT_GELU, x));
}

// Near 0 the difference would lose its digits, and the Taylor series takes over.
static inline f32x4 error_function(f32x4 x) {
  const f32x4 far = 2 * normal_distribution(ROOT_TWO * x, bell(ROOT_TWO * x)) - 1;
  return choose(absolute(x) < 0.04F, TWO_OVER_ROOT_PI * x * (1 - x * x / 3), far);
}

static inline f32x4 gelu_gate(wt_unary_kind kind, f32x4 x, f32x4 tail) {
  if (kind == WT_GELU) {
    return normal_distribution(x, gelu_density(tail));
  }
  return keep(tail < constant(2.5e17F), constant(1) / (constant(1) + tail));
}

static inline f32x4 gelu_slope(wt_unary_kind kind, f32x4 x, f32x4 tail) {
  const f32x4 gate = gelu_gate(kind, x, tail);
  if (kind == WT_GELU) {
    return multiply_add(x * constant(ONE_OVER_ROOT_TWO_PI), gelu_density(tail), gate);
  }
  // The slope is 0 or 1 from here on, and the cube of a huge value would make it NaN.
  x = at_most(at_least(x, constant(-10)), constant(10));
  const f32x4 rise =
      x * multiply_add(x * x, constant(3 * TWICE_ROOT_TWO_OVER_PI * GELU_CUBIC), constant(TWICE_ROOT_TWO_OVER_PI));
  return multiply_add(rise * gate, constant(1) - gate, gate);
}

__attribute__((always_inline)) static inline f32x4 value(wt_unary function, f32x4 x) {
  switch (function.kind) {
    case WT_RELU:
      return at_least(x, splat(0));
    case WT_RELU6:
      return clamp(x, 0, 6);
    case WT_LEAKY_RELU:
      return choose(x > 0, x, x * function.alpha);
    case WT_ELU:
      return choose(x > 0, x, (exponential(x) - 1) * function.alpha);
    case WT_SIGMOID:
      return sigmoid(x);
    case WT_TANH:
      return hyperbolic_tangent(x);
    case WT_SILU:
      return x * sigmoid(x);
    case WT_GELU:
    case WT_GELU_TANH:
      return x * gelu_gate(function.kind, x, gelu_tail(function.kind, x));
    case WT_HARD_SIGMOID:
      return hard_sigmoid(x);
    case WT_HARD_SWISH:
      return x * hard_sigmoid(x);
    case WT_SOFTPLUS:
      return softplus(x);
    case WT_ERF:
      return error_function(x);
    case WT_EXP:
      return exponential(x);
    case WT_LOG:
      return logarithm(x);
    case WT_SQRT:
      return square_root(x);
    case WT_SQUARE:
      return x * x;
    case WT_ABS:
      return absolute(x);
    case WT_AFFINE:
      return x * function.alpha + function.beta;
    case WT_HUBER:
      return choose(absolute(x) < function.alpha, 0.5F * x * x, function.alpha * (absolute(x) - 0.5F * function.alpha));
  }
  __builtin_unreachable();
}

static inline f32x4 silu_slope(f32x4 x) {
  const f32x4 gate = sigmoid(x);
  return multiply_add(x * gate, constant(1) - gate, gate);
}

// `v` is the output or the input, as `wt_unary_derives_from_output` says.
__attribute__((always_inline)) static inline f32x4 gradient(wt_unary function, f32x4 d_out, f32x4 v) {
  switch (function.kind) {
    case WT_RELU:
      return keep(v > 0, d_out);
    case WT_RELU6:
      return keep((v > 0) & (v < 6), d_out);
    case WT_LEAKY_RELU:
      return choose(v > 0, d_out, d_out * function.alpha);
    case WT_ELU:
      return choose(v > 0, d_out, d_out * exponential(v) * function.alpha);
    case WT_SIGMOID:
      return d_out * v * (1 - v);
    case WT_TANH:
      return d_out * (1 - v * v);
    case WT_SILU:
      return d_out * silu_slope(v);
    case WT_GELU:
    case WT_GELU_TANH:
      return d_out * gelu_slope(function.kind, v, gelu_tail(function.kind, v));
    case WT_HARD_SIGMOID:
      return keep((v > 0) & (v < 1), d_out * (1.0F / 6));
    case WT_HARD_SWISH:
      return hard_swish_gradient(d_out, v);
    case WT_SOFTPLUS:
      return d_out * sigmoid(v);
    case WT_ERF:
      return d_out * TWO_OVER_ROOT_PI * bell(ROOT_TWO * v);
    case WT_EXP:
      return d_out * v;
    case WT_LOG:
      return d_out / v;
    case WT_SQRT:
      return d_out / (2 * v);
    case WT_SQUARE:
      return d_out * 2 * v;
    case WT_ABS:
      return keep(v > 0, d_out) - keep(v < 0, d_out);
    case WT_AFFINE:
      return d_out * function.alpha;
    case WT_HUBER:
      return d_out * clamp(v, -function.alpha, function.alpha);
  }
  __builtin_unreachable();
}

// These three return how many values they did: all those in whole vectors.

__attribute__((always_inline)) static inline int map_values(float *out, const float *in, wt_unary_kind kind,
                                                            int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(out + i, value((wt_unary){kind}, load(in + i)));
  }
  return i;
}

__attribute__((always_inline)) static inline int map_gradients(float *d_in, const float *d_out, const float *kept,
                                                               wt_unary_kind kind, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(d_in + i, gradient((wt_unary){kind}, load(d_out + i), load(kept + i)));
  }
  return i;
}

// Gives the values, or with `d_out` their gradients.
__attribute__((always_inline)) static inline int map_gelu(float *out, const float *d_out, const float *in,
                                                          wt_unary_kind kind, int count) {
  float tails[WT_STAGED_RUN];
  const int whole = count - count % LANES;
  for (int first = 0; first < whole; first += WT_STAGED_RUN) {
    const int run = wt_min(WT_STAGED_RUN, whole - first);
    for (int i = 0; i < run; i += LANES) {
      store(tails + i, gelu_exponent(kind, load(in + first + i)));
    }
    wt_exponentiate(tails, run);
    for (int i = 0; !d_out && i < run; i += LANES) {
      const f32x4 x = load(in + first + i);
      store(out + first + i, x * gelu_gate(kind, x, load(tails + i)));
    }
    for (int i = 0; d_out && i < run; i += LANES) {
      store(out + first + i, load(d_out + first + i) * gelu_slope(kind, load(in + first + i), load(tails + i)));
    }
  }
  return whole;
}

// Choosing the function inside a loop can double its cost, so the common activations have loops of their own.
void wt_unary_forward(float *out, const float *in, wt_unary function, int count) {
  int i = 0;
  if (function.kind == WT_RELU) {
    i = map_values(out, in, WT_RELU, count);
  } else if (function.kind == WT_HARD_SWISH) {
    i = map_values(out, in, WT_HARD_SWISH, count);
  } else if (function.kind == WT_GELU) {
    i = map_gelu(out, NULL, in, WT_GELU, count);
  } else if (function.kind == WT_GELU_TANH) {
    i = map_gelu(out, NULL, in, WT_GELU_TANH, count);
  }
  for (; i < count; i += LANES) {
    store_up_to(out + i, value(function, load_up_to(in + i, count - i)), count - i);
  }
}

void wt_unary_backward(float *d_in, const float *d_out, const float *kept, wt_unary function, int count) {
  int i = 0;
  if (function.kind == WT_RELU) {
    i = map_gradients(d_in, d_out, kept, WT_RELU, count);
  } else if (function.kind == WT_HARD_SWISH) {
    i = map_gradients(d_in, d_out, kept, WT_HARD_SWISH, count);
  } else if (function.kind == WT_GELU) {
    i = map_gelu(d_in, d_out, kept, WT_GELU, count);
  } else if (function.kind == WT_GELU_TANH) {
    i = map_gelu(d_in, d_out, kept, WT_GELU_TANH, count);
  }
  for (; i < count; i += LANES) {
    const int left = count - i;
    store_up_to(d_in + i, gradient(function, load_up_to(d_out + i, left), load_up_to(kept + i, left)), left);
  }
}
