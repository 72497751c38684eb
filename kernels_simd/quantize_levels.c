// Rounds values to their levels, and puts those where quantized.c reads them.
#include "kernels_simd/quantize.h"

#include "kernels_simd/quantized.h"

#include <math.h>

static const struct {
  float lowest;
  float highest;
} LEVELS[] = {
    [WT_Q8_0] = {-127, 127}, [WT_Q4_0] = {0, 15}, [WT_Q4_1] = {0, 15}, [WT_Q5_0] = {0, 31},
    [WT_Q5_1] = {0, 31},     [WT_Q4_K] = {0, 15}, [WT_Q5_K] = {0, 31}, [WT_Q6_K] = {-32, 31},
};

// Puts `width` bits of each level, from bit `from` on, at bit `to` of its byte.
static void write_field(uint8_t *bytes, v128_t levels, int from, int width, int to) {
  const v128_t mask = wasm_u8x16_splat(((1 << width) - 1) << to);
  const v128_t moved = wasm_i8x16_shl(wasm_u8x16_shr(levels, from), to);
  wasm_v128_store(bytes, wasm_v128_bitselect(moved, wasm_v128_load(bytes), mask));
}

static uint16_t fifth_bits(v128_t levels) {
  return wasm_i8x16_bitmask(wasm_i8x16_shl(levels, 3));
}

static void write_levels(wt_dtype dtype, void *block, int group, int half, v128_t levels) {
  const int first = half * WT_HALF_GROUP;
  switch (dtype) {
    case WT_Q4_0:
      write_field(((wt_q4_0 *)block)->nibbles, levels, 0, 4, 4 * half);
      break;
    case WT_Q4_1:
      write_field(((wt_q4_1 *)block)->nibbles, levels, 0, 4, 4 * half);
      break;
    case WT_Q5_0:
      write_field(((wt_q5_0 *)block)->nibbles, levels, 0, 4, 4 * half);
      ((wt_q5_0 *)block)->fifth_bits[half] = fifth_bits(levels);
      break;
    case WT_Q5_1:
      write_field(((wt_q5_1 *)block)->nibbles, levels, 0, 4, 4 * half);
      ((wt_q5_1 *)block)->fifth_bits[half] = fifth_bits(levels);
      break;
    case WT_Q4_K:
      write_field(((wt_q4_k *)block)->nibbles[group / 2] + first, levels, 0, 4, group % 2 * 4);
      break;
    case WT_Q5_K:
      write_field(((wt_q5_k *)block)->nibbles[group / 2] + first, levels, 0, 4, group % 2 * 4);
      write_field(((wt_q5_k *)block)->fifth_bits + first, levels, 4, 1, group);
      break;
    case WT_Q6_K:
      levels = wasm_i8x16_add(levels, wasm_i8x16_splat(32));
      write_field(((wt_q6_k *)block)->nibbles[group / 4][group % 2] + first, levels, 0, 4, group / 2 % 2 * 4);
      write_field(((wt_q6_k *)block)->top_bits[group / 4] + first, levels, 4, 2, group % 4 * 2);
      break;
    default:
      wasm_v128_store(((wt_q8_0 *)block)->levels + first, levels);
  }
}

static v128_t round_half_group(wt_dtype dtype, f32x4 scale, f32x4 offset, const float *values, const float *dither) {
  v128_t levels[LANES];
  for (int i = 0; i < LANES; i++) {
    const f32x4 steps = keep(scale != 0, (load(values + i * LANES) + offset) / scale);
    const f32x4 level = (f32x4)wasm_f32x4_floor((v128_t)(steps + (dither ? load(dither + i * LANES) : splat(0.5F))));
    const f32x4 within = at_most(at_least(level, splat(LEVELS[dtype].lowest)), splat(LEVELS[dtype].highest));
    levels[i] = wasm_i32x4_trunc_sat_f32x4((v128_t)within);
  }
  return wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(levels[0], levels[1]),
                                 wasm_i16x8_narrow_i32x4(levels[2], levels[3]));
}

// Moves a value by up to half the gap between the type's numbers around it.
static float dithered(float value, float dither, int significant_bits) {
  int exponent = 0;
  frexpf(value, &exponent);
  return value == 0 ? 0 : value + ldexpf(dither - 0.5F, exponent - significant_bits);
}

static void round_halves(uint16_t *out, wt_dtype dtype, const float *values, const float *dither, int count) {
  for (int i = 0; i < count; i++) {
    const float value = dither ? dithered(values[i], dither[i], dtype == WT_BFLOAT16 ? 8 : 11) : values[i];
    out[i] = dtype == WT_BFLOAT16 ? wt_nearest_bfloat16(value) : wt_nearest_float16(value);
  }
}

void wt_round_values(void *blocks, wt_dtype dtype, const float *values, const float *dither, int count) {
  const wt_weight_type *type = wt_weight_type_of(dtype);
  if (type->block_length == 1) {
    round_halves(blocks, dtype, values, dither, count);
    return;
  }
  for (int first = 0; first < count; first += WT_GROUP) {
    char *block = (char *)blocks + first / type->block_length * type->block_bytes;
    const int group = first % type->block_length / WT_GROUP;
    const wt_level_grid grid = wt_read_grid(dtype, block, group);
    for (int half = 0, at = first; half < 2; half++, at += WT_HALF_GROUP) {
      const float *own_dither = dither ? dither + at : NULL;
      const v128_t levels = round_half_group(dtype, grid.scales[half], grid.offset, values + at, own_dither);
      write_levels(dtype, block, group, half, levels);
    }
  }
}
