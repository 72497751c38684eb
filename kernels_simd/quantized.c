// Reading quantized weights. Each type's kernels are the two general ones, inlined with the type as a constant.
#include "kernels_simd/quantized.h"

#include <stddef.h>

// As `constant` is for floats.
static inline v128_t every_byte(int value) {
  return (v128_t)integer_constant(value * 0x01010101U);
}

// Some bits of each of 16 bytes, moved from bit `from` to bit `to`.
static inline v128_t field(const uint8_t *bytes, int from, int width, int to) {
  const v128_t all = wasm_v128_load(bytes);
  const v128_t moved = from >= to ? wasm_u16x8_shr(all, from - to) : wasm_i16x8_shl(all, to - from);
  return moved & every_byte(((1 << width) - 1) << to);
}

// Byte i is 16 where bit i is set, and otherwise 0.
static inline v128_t fifth_bits(const uint16_t *bits) {
  const v128_t pair = wasm_v128_load16_splat(bits);
  const v128_t spread = wasm_i8x16_shuffle(pair, pair, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
  const v128_t own_bit = wasm_u64x2_splat(0x8040201008040201U * WT_OPAQUE_INTEGER_ONE);
  return wasm_i8x16_eq(spread & own_bit, own_bit) & every_byte(16);
}

// The levels of one half of a group, a byte each.
__attribute__((always_inline)) static inline v128_t read_levels(wt_dtype dtype, const void *block, int group,
                                                                int half) {
  const int first = half * WT_HALF_GROUP;
  switch (dtype) {
    case WT_Q4_0:
      return field(((const wt_q4_0 *)block)->nibbles, 4 * half, 4, 0);
    case WT_Q4_1:
      return field(((const wt_q4_1 *)block)->nibbles, 4 * half, 4, 0);
    case WT_Q5_0: {
      const wt_q5_0 *own = block;
      return field(own->nibbles, 4 * half, 4, 0) | fifth_bits(own->fifth_bits + half);
    }
    case WT_Q5_1: {
      const wt_q5_1 *own = block;
      return field(own->nibbles, 4 * half, 4, 0) | fifth_bits(own->fifth_bits + half);
    }
    case WT_Q4_K:
      return field(((const wt_q4_k *)block)->nibbles[group / 2] + first, group % 2 * 4, 4, 0);
    case WT_Q5_K: {
      const wt_q5_k *own = block;
      return field(own->nibbles[group / 2] + first, group % 2 * 4, 4, 0) | field(own->fifth_bits + first, group, 1, 4);
    }
    case WT_Q6_K: {
      const wt_q6_k *own = block;
      const v128_t low = field(own->nibbles[group / 4][group % 2] + first, group / 2 % 2 * 4, 4, 0);
      return wasm_i8x16_sub(low | field(own->top_bits[group / 4] + first, group % 4 * 2, 2, 4), every_byte(32));
    }
    default:
      return wasm_v128_load(((const wt_q8_0 *)block)->levels + first);
  }
}

static inline int groups_in_block(wt_dtype dtype) {
  return dtype == WT_Q4_K || dtype == WT_Q5_K || dtype == WT_Q6_K ? WT_K_GROUPS : 1;
}

// ---------------------------------------------------------------------------------------------------------------------
// Unpacking

// Takes eight levels of 16 bits.
__attribute__((always_inline)) static inline void store_values(wt_dtype dtype, float *out, v128_t levels, f32x4 scale,
                                                               f32x4 offset) {
  const v128_t wide[] = {wasm_i32x4_extend_low_i16x8(levels), wasm_i32x4_extend_high_i16x8(levels)};
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const f32x4 level = (f32x4)wasm_f32x4_convert_i32x4(wide[i]);
    // With an offset the product is exact, so fusing it changes nothing.
    store(out + i * LANES, wt_has_signed_levels(dtype) ? scale * level : multiply_add(scale, level, -offset));
  }
}

__attribute__((always_inline)) static inline void unpack(wt_dtype dtype, size_t block_bytes, float *out,
                                                         const char *weights, unsigned first, int count) {
  const unsigned groups = groups_in_block(dtype);
  unsigned index = first / WT_GROUP;
  for (const float *end = out + count; out < end; index++) {
    const char *block = weights + index / groups * block_bytes;
    const int group = (int)(index % groups);
    const wt_level_grid grid = wt_read_grid(dtype, block, group);
#pragma unroll
    for (int half = 0; half < 2; half++, out += WT_HALF_GROUP) {
      const v128_t levels = read_levels(dtype, block, group, half);
      store_values(dtype, out, wasm_i16x8_extend_low_i8x16(levels), grid.scales[half], grid.offset);
      store_values(dtype, out + 2 * LANES, wasm_i16x8_extend_high_i8x16(levels), grid.scales[half], grid.offset);
    }
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// Dot products, in integers

// A group of the row. With 16 bits it is a hundred times nearer than with ggml's 8, and wasm multiplies those as fast.
typedef struct {
  v128_t even[2]; // of each half, which is how bytes most cheaply come apart
  v128_t odd[2];
  f32x4 scale;
  f32x4 sum; // of the values, in four parts
} rounded_group;

_Static_assert(sizeof(rounded_group) <= WT_GROUP * sizeof(float), "a rounded row must fit where the floats would");

static inline void round_group(rounded_group *out, const float *values) {
  f32x4 largest = splat(1e-30F);
  f32x4 poison = splat(0); // NaN if any value is not finite, which integers would hide
  for (int i = 0; i < WT_GROUP; i += LANES) {
    largest = at_least(largest, absolute(load(values + i)));
    poison += load(values + i) * 0;
  }
  const float scale = largest_lane(largest) / INT16_MAX + sum_lanes(poison);
  const float inverse = 1 / scale;
  f32x4 sum = splat(0);
  for (int half = 0; half < 2; half++, values += WT_HALF_GROUP) {
    v128_t levels[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++) {
      const f32x4 level = (f32x4)wasm_f32x4_nearest((v128_t)(load(values + i * LANES) * inverse));
      sum += level;
      levels[i] = wasm_i32x4_trunc_sat_f32x4((v128_t)level);
    }
    const v128_t first = wasm_i16x8_narrow_i32x4(levels[0], levels[1]);
    const v128_t second = wasm_i16x8_narrow_i32x4(levels[2], levels[3]);
    out->even[half] = wasm_i16x8_shuffle(first, second, 0, 2, 4, 6, 8, 10, 12, 14);
    out->odd[half] = wasm_i16x8_shuffle(first, second, 1, 3, 5, 7, 9, 11, 13, 15);
  }
  out->scale = splat(scale);
  out->sum = sum * scale;
}

__attribute__((noinline)) static const rounded_group *round_row(const wt_dots *dots) {
  rounded_group *rounded = (rounded_group *)dots->scratch;
  for (int group = 0; group < dots->depth / WT_GROUP; group++) {
    round_group(rounded + group, dots->row + group * WT_GROUP);
  }
  return rounded;
}

__attribute__((always_inline)) static inline i32x4 dot_half(wt_dtype dtype, const void *block, int group, int half,
                                                            const rounded_group *row) {
  const v128_t levels = read_levels(dtype, block, group, half);
  const v128_t even = wt_has_signed_levels(dtype) ? wasm_i16x8_shr(wasm_i16x8_shl(levels, 8), 8)
                                                  : levels & (v128_t)integer_constant(0x00FF00FFU);
  const v128_t odd = wasm_i16x8_shr(levels, 8);
  return (i32x4)wasm_i32x4_dot_i16x8(even, row->even[half]) + (i32x4)wasm_i32x4_dot_i16x8(odd, row->odd[half]);
}

static inline f32x4 as_floats(i32x4 sums) {
  return (f32x4)wasm_f32x4_convert_i32x4((v128_t)sums);
}

__attribute__((always_inline)) static inline void dot(wt_dtype dtype, size_t block_bytes, const wt_dots *dots) {
  const rounded_group *start = round_row(dots);
  const rounded_group *end = start + dots->depth / WT_GROUP;
  const char *block = dots->weights;
  for (float *out = dots->out, *last = out + dots->units; out < last; out++) {
    f32x4 sum = splat(0);
    f32x4 offsets = splat(0);
    for (const rounded_group *row = start; row < end; block += block_bytes) {
#pragma unroll
      for (int group = 0; group < groups_in_block(dtype); group++, row++) {
        const wt_level_grid grid = wt_read_grid(dtype, block, group);
        const i32x4 first = dot_half(dtype, block, group, 0, row);
        const i32x4 second = dot_half(dtype, block, group, 1, row);
        const f32x4 both = dtype == WT_Q6_K
                               ? multiply_add(as_floats(first), grid.scales[0], as_floats(second) * grid.scales[1])
                               : as_floats(first + second) * grid.scales[0];
        sum = multiply_add(both, row->scale, sum);
        if (!wt_has_signed_levels(dtype)) {
          offsets = multiply_add(grid.offset, row->sum, offsets);
        }
      }
    }
    *out = sum_lanes(sum - offsets);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// The types

static void unpack_q8_0(float *out, const void *weights, int first, int count) {
  unpack(WT_Q8_0, sizeof(wt_q8_0), out, weights, first, count);
}

static void dot_q8_0(const wt_dots *dots) {
  dot(WT_Q8_0, sizeof(wt_q8_0), dots);
}

static void unpack_q4_0(float *out, const void *weights, int first, int count) {
  unpack(WT_Q4_0, sizeof(wt_q4_0), out, weights, first, count);
}

static void dot_q4_0(const wt_dots *dots) {
  dot(WT_Q4_0, sizeof(wt_q4_0), dots);
}

static void unpack_q4_1(float *out, const void *weights, int first, int count) {
  unpack(WT_Q4_1, sizeof(wt_q4_1), out, weights, first, count);
}

static void dot_q4_1(const wt_dots *dots) {
  dot(WT_Q4_1, sizeof(wt_q4_1), dots);
}

static void unpack_q5_0(float *out, const void *weights, int first, int count) {
  unpack(WT_Q5_0, sizeof(wt_q5_0), out, weights, first, count);
}

static void dot_q5_0(const wt_dots *dots) {
  dot(WT_Q5_0, sizeof(wt_q5_0), dots);
}

static void unpack_q5_1(float *out, const void *weights, int first, int count) {
  unpack(WT_Q5_1, sizeof(wt_q5_1), out, weights, first, count);
}

static void dot_q5_1(const wt_dots *dots) {
  dot(WT_Q5_1, sizeof(wt_q5_1), dots);
}

static void unpack_q4_k(float *out, const void *weights, int first, int count) {
  unpack(WT_Q4_K, sizeof(wt_q4_k), out, weights, first, count);
}

static void dot_q4_k(const wt_dots *dots) {
  dot(WT_Q4_K, sizeof(wt_q4_k), dots);
}

static void unpack_q5_k(float *out, const void *weights, int first, int count) {
  unpack(WT_Q5_K, sizeof(wt_q5_k), out, weights, first, count);
}

static void dot_q5_k(const wt_dots *dots) {
  dot(WT_Q5_K, sizeof(wt_q5_k), dots);
}

static void unpack_q6_k(float *out, const void *weights, int first, int count) {
  unpack(WT_Q6_K, sizeof(wt_q6_k), out, weights, first, count);
}

static void dot_q6_k(const wt_dots *dots) {
  dot(WT_Q6_K, sizeof(wt_q6_k), dots);
}

const wt_weight_type WT_Q8_0_TYPE = {WT_GROUP, sizeof(wt_q8_0), unpack_q8_0, dot_q8_0};
const wt_weight_type WT_Q4_0_TYPE = {WT_GROUP, sizeof(wt_q4_0), unpack_q4_0, dot_q4_0};
const wt_weight_type WT_Q4_1_TYPE = {WT_GROUP, sizeof(wt_q4_1), unpack_q4_1, dot_q4_1};
const wt_weight_type WT_Q5_0_TYPE = {WT_GROUP, sizeof(wt_q5_0), unpack_q5_0, dot_q5_0};
const wt_weight_type WT_Q5_1_TYPE = {WT_GROUP, sizeof(wt_q5_1), unpack_q5_1, dot_q5_1};
const wt_weight_type WT_Q4_K_TYPE = {WT_LONGEST_BLOCK, sizeof(wt_q4_k), unpack_q4_k, dot_q4_k};
const wt_weight_type WT_Q5_K_TYPE = {WT_LONGEST_BLOCK, sizeof(wt_q5_k), unpack_q5_k, dot_q5_k};
const wt_weight_type WT_Q6_K_TYPE = {WT_LONGEST_BLOCK, sizeof(wt_q6_k), unpack_q6_k, dot_q6_k};
