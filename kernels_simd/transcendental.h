// Transcendental functions of four floats, each within a few units in the last place unless it says otherwise.
#pragma once

#include "kernels_simd/simd.h"

#include <math.h>

// e^x * 2^power, as 2^(n + power) * e^r, with n the integer nearest to x / ln 2. The first of those must be normal.
static inline f32x4 scaled_exponential(f32x4 x, int power) {
  const f32x4 rounder = constant(0x1.8p23F + (float)(127 + power)); // adding it leaves an exponent in the low bits
  const f32x4 shifted = multiply_add(x, constant(1.44269504F), rounder);
  const f32x4 n = shifted - rounder;
  // ln 2 in two parts, the first so short that its product with n is exact.
  const f32x4 r = multiply_add(n, constant(2.12194440e-4F), multiply_add(n, constant(-0.693359375F), x));

  // A minimax fit, within 1.1e-7. It is summed in pairs, so that fewer products wait for each other.
  const f32x4 square = r * r;
  const f32x4 low = multiply_add(r, constant(0.166671146F), constant(0.499992315F));
  const f32x4 high = multiply_add(r, constant(0.00831252033F), constant(0.0418901571F));
  const f32x4 scale = (f32x4)((u32x4)shifted << 23);
  return multiply_add(multiply_add(multiply_add(high, square, low), square, r), scale, scale);
}

// Results that would be subnormal are zero.
static inline f32x4 exponential(f32x4 x) {
  const f32x4 out_of_range = keep(~(x < 0), x * constant(INFINITY)); // zero, infinity or NaN
  return choose((x > constant(-86.9F)) & (x < constant(88.72F)), scaled_exponential(x, -1) * constant(2), out_of_range);
}

// e^x for x up to about zero, and zero below `lowest`. Tails are cut before the exponential, since its own products
// would be subnormal, and so would those that follow it. A NaN stays one.
static inline f32x4 decay(f32x4 x, float lowest) {
  const i32x4 matters = ~(x < constant(lowest));
  return keep(matters, scaled_exponential(keep(matters, x), 0));
}

static inline f32x4 sigmoid(f32x4 x) {
  const f32x4 bounded = at_least(at_most(-x, constant(80)), constant(-80));
  return constant(1) / (constant(1) + scaled_exponential(bounded, 0));
}

static inline f32x4 hard_sigmoid(f32x4 x) {
  return at_most(at_least(x + constant(3), splat(0)), constant(6)) * constant(1.0F / 6);
}

static inline f32x4 hard_swish_gradient(f32x4 d_out, f32x4 x) {
  const f32x4 slope = multiply_add(x, constant(1.0F / 3), constant(0.5F));
  return keep(x > constant(-3), choose(x < constant(3), d_out * slope, d_out));
}

static inline f32x4 with_sign_of(f32x4 magnitude, f32x4 x) {
  return (f32x4)((u32x4)magnitude | ((u32x4)x & 0x80000000U));
}

static inline f32x4 hyperbolic_tangent(f32x4 x) {
  const f32x4 tail = decay(-2 * absolute(x), -80);
  const f32x4 far = with_sign_of((1 - tail) / (1 + tail), x);
  // Near zero that difference cancels, so the Taylor series takes over.
  const f32x4 square = x * x;
  f32x4 series = multiply_add(square, splat(62.0F / 2835), splat(-17.0F / 315));
  series = multiply_add(series, square, splat(2.0F / 15));
  series = multiply_add(series, square, splat(-1.0F / 3));
  return choose(absolute(x) < 0.3F, multiply_add(series * square, x, x), far);
}

// The standard normal distribution function, within 2e-7, by formula 7.1.26 of Abramowitz and Stegun.
// `bell` is e^(-x^2 / 2), which a caller that wants the density needs too.
static inline f32x4 normal_distribution(f32x4 x, f32x4 bell) {
  const f32x4 t = constant(1) / multiply_add(absolute(x), constant(0.3275911F * 0.70710678F), constant(1));
  f32x4 series = multiply_add(t, constant(1.061405429F / 2), constant(-1.453152027F / 2));
  series = multiply_add(series, t, constant(1.421413741F / 2));
  series = multiply_add(series, t, constant(-0.284496736F / 2));
  series = multiply_add(series, t, constant(0.254829592F / 2));
  const f32x4 tail = series * (t * bell);
  return choose(x < 0, tail, constant(1) - tail);
}

// Logarithms are rare enough to leave to the C library.
static inline f32x4 logarithm(f32x4 x) {
  return (f32x4){logf(x[0]), logf(x[1]), logf(x[2]), logf(x[3])};
}

// ln(1 + e^x), without overflow.
static inline f32x4 softplus(f32x4 x) {
  const f32x4 tail = decay(-absolute(x), -86);
  return at_least(x, splat(0)) + (f32x4){log1pf(tail[0]), log1pf(tail[1]), log1pf(tail[2]), log1pf(tail[3])};
}
