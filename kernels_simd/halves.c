#include "kernels_simd/halves.h"

#include "kernels_simd/vector.h"

#include <math.h>
#include <string.h>

enum {
  AT_ONCE = 2 * LANES
};

static inline uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

uint16_t wt_nearest_bfloat16(float value) {
  const uint32_t bits = bits_of(value);
  return (uint16_t)(isnan(value) ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

uint16_t wt_nearest_float16(float value) {
  const uint32_t sign = bits_of(value) >> 16 & 0x8000;
  const float magnitude = fabsf(value) < 65504 ? fabsf(value) : 65504;
  if (magnitude < 0x1p-14F) {
    return (uint16_t)(sign | (uint32_t)rintf(magnitude * 0x1p24F));
  }
  const uint32_t bits = bits_of(magnitude) - ((127 - 15) << 23);
  return (uint16_t)(sign | (bits + 0xFFF + ((bits >> 13) & 1)) >> 13);
}

// Takes each half in the upper bits of its lane, which for a bfloat16 is all that is needed.
//
// Read as if it were normal, a subnormal float16 is 2^-15 (1 + f) where 2^-14 f is meant. That is the smaller of the
// two only for subnormals, so no arithmetic is done on one. The values are finite.
__attribute__((always_inline)) static inline f32x4 widen(wt_dtype dtype, u32x4 upper) {
  if (dtype == WT_BFLOAT16) {
    return (f32x4)upper;
  }
  const u32x4 sign = upper & (u32x4)constant(-0.0F);
  const f32x4 normal = (f32x4)(((upper ^ sign) >> 3) + (u32x4)constant(0x1p-15F));
  return (f32x4)((u32x4)at_most(normal, normal + normal - constant(0x1p-14F)) | sign);
}

__attribute__((always_inline)) static inline void unpack(wt_dtype dtype, float *out, const uint16_t *in, int count) {
  int i = 0;
  for (; i + AT_ONCE <= count; i += AT_ONCE) {
    store(out + i, widen(dtype, (u32x4)wasm_u32x4_load16x4(in + i) << 16));
    store(out + i + LANES, widen(dtype, (u32x4)wasm_u32x4_load16x4(in + i + LANES) << 16));
  }
  for (; i < count; i++) {
    out[i] = widen(dtype, (u32x4){in[i]} << 16)[0];
  }
}

static void unpack_bfloat16(float *out, const void *weights, int first, int count) {
  unpack(WT_BFLOAT16, out, (const uint16_t *)weights + first, count);
}

static void unpack_float16(float *out, const void *weights, int first, int count) {
  unpack(WT_FLOAT16, out, (const uint16_t *)weights + first, count);
}

// Adds AT_ONCE of the depth, from four units. They are transposed in pairs, which halves the shuffles.
static inline f32x4 add_square(f32x4 sum, const float *row, const uint16_t *weights, int depth) {
  f32x4 square[LANES];
#pragma unroll
  for (int i = 0; i < LANES; i++) {
    square[i] = (f32x4)wasm_v128_load(weights + i * depth);
  }
  transpose(square);
  const u32x4 upper = integer_constant(0xFFFF0000U);
#pragma unroll
  for (int k = 0; k < LANES; k++) {
    sum = multiply_add(load_splat(row + 2 * k), (f32x4)((u32x4)square[k] << 16), sum);
    sum = multiply_add(load_splat(row + 2 * k + 1), (f32x4)((u32x4)square[k] & upper), sum);
  }
  return sum;
}

// It sums in the order of the matrix product. Eight units at a time: with more, the processor's prefetcher loses track
// of them and the speed halves.
static void dot_bfloat16(const wt_dots *given) {
  const wt_dots dots = *given;
  const int whole_units = dots.units - dots.units % AT_ONCE;
  const int whole_depth = dots.depth - dots.depth % AT_ONCE;
  for (int unit = 0; unit < whole_units; unit += AT_ONCE) {
    const uint16_t *weights = (const uint16_t *)dots.weights + unit * dots.depth;
    f32x4 first = splat(0);
    f32x4 second = splat(0);
    for (const float *row = dots.row; row < dots.row + whole_depth; row += AT_ONCE, weights += AT_ONCE) {
      first = add_square(first, row, weights, dots.depth);
      second = add_square(second, row, weights + LANES * dots.depth, dots.depth);
    }
    store(dots.out + unit, first);
    store(dots.out + unit + LANES, second);
  }
  for (int unit = whole_depth < dots.depth ? 0 : whole_units; unit < dots.units; unit++) {
    const uint16_t *weights = (const uint16_t *)dots.weights + unit * dots.depth;
    f32x4 sum = splat(unit < whole_units ? dots.out[unit] : 0);
    for (int k = unit < whole_units ? whole_depth : 0; k < dots.depth; k++) {
      sum = multiply_add(load_splat(dots.row + k), widen(WT_BFLOAT16, (u32x4){weights[k]} << 16), sum);
    }
    dots.out[unit] = sum[0];
  }
}

// Widening these beside a transposition would spill registers.
static void dot_float16(const wt_dots *dots) {
  for (int unit = 0; unit < dots->units; unit++) {
    unpack_float16(dots->scratch, dots->weights, unit * dots->depth, dots->depth);
    dots->out[unit] = wt_dot(dots->scratch, dots->row, dots->depth);
  }
}

const wt_weight_type WT_BFLOAT16_TYPE = {1, sizeof(uint16_t), unpack_bfloat16, dot_bfloat16};
const wt_weight_type WT_FLOAT16_TYPE = {1, sizeof(uint16_t), unpack_float16, dot_float16};
