// Transcendental functions of four floats, each within a few units in the last place unless it says otherwise.
#pragma once

#include "kernels_simd/simd.h"

#include <math.h>

// e^x = 2^n * e^r, with n the integer nearest to x / ln 2. Results that would be subnormal are zero.
static inline f32x4 exponential(f32x4 x) {
  const f32x4 rounder = splat(0x1.8p23F); // adding it leaves an integer in the low bits
  const f32x4 shifted = multiply_add(x, splat(1.44269504F), rounder);
  const f32x4 n = shifted - rounder;
  // ln 2 in two parts, the first so short that its product with n is exact.
  const f32x4 r = multiply_add(n, splat(2.12194440e-4F), multiply_add(n, splat(-0.693359375F), x));

  f32x4 series = multiply_add(r, splat(1.0F / 5040), splat(1.0F / 720));
  series = multiply_add(series, r, splat(1.0F / 120));
  series = multiply_add(series, r, splat(1.0F / 24));
  series = multiply_add(series, r, splat(1.0F / 6));
  series = multiply_add(series, r, splat(0.5F));
  series = multiply_add(series, r, splat(1));
  series = multiply_add(series, r, splat(1));

  const f32x4 scaled = (f32x4)((u32x4)series + ((u32x4)shifted << 23));
  const f32x4 out_of_range = keep(~(x < 0), x * INFINITY); // zero, infinity or NaN
  return choose((x > -86.9F) & (x < 88.72F), scaled, out_of_range);
}

static inline f32x4 sigmoid(f32x4 x) {
  return 1 / (1 + exponential(at_most(-x, splat(80))));
}

static inline f32x4 with_sign_of(f32x4 magnitude, f32x4 x) {
  return (f32x4)((u32x4)magnitude | ((u32x4)x & 0x80000000U));
}

static inline f32x4 hyperbolic_tangent(f32x4 x) {
  const f32x4 decay = exponential(-2 * absolute(x));
  const f32x4 far = with_sign_of((1 - decay) / (1 + decay), x);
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
  const f32x4 t = 1 / multiply_add(absolute(x), splat(0.3275911F * 0.70710678F), splat(1));
  f32x4 series = multiply_add(t, splat(1.061405429F), splat(-1.453152027F));
  series = multiply_add(series, t, splat(1.421413741F));
  series = multiply_add(series, t, splat(-0.284496736F));
  series = multiply_add(series, t, splat(0.254829592F));
  const f32x4 tail = 0.5F * series * t * bell;
  return choose(x < 0, tail, 1 - tail);
}

// Logarithms are rare enough to leave to the C library.
static inline f32x4 logarithm(f32x4 x) {
  return (f32x4){logf(x[0]), logf(x[1]), logf(x[2]), logf(x[3])};
}

// ln(1 + e^x), without overflow.
static inline f32x4 softplus(f32x4 x) {
  const f32x4 decay = exponential(-absolute(x));
  return at_least(x, splat(0)) + (f32x4){log1pf(decay[0]), log1pf(decay[1]), log1pf(decay[2]), log1pf(decay[3])};
}
