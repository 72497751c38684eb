// The two floats of 16 bits.
#pragma once

#include "kernels_simd/simd.h"
#include "kernels_simd/weight_types.h"

extern const wt_weight_type WT_BFLOAT16_TYPE;
extern const wt_weight_type WT_FLOAT16_TYPE;

// One finite float16, in every lane.
static inline f32x4 splat_float16(uint16_t half) {
  if (__builtin_expect((half & 0x7C00) == 0, 0)) {
    return splat((float)(half & 0x3FF) * (half & 0x8000 ? -0x1p-24F : 0x1p-24F));
  }
  const uint32_t in_place = (uint32_t)(int16_t)half << 13 & 0x8FFFE000;
  return (f32x4)wasm_u32x4_splat(in_place + ((127 - 15) << 23));
}

// Each gives the nearest, and of two the even one. Float16 stops at its largest number.
uint16_t wt_nearest_bfloat16(float value);
uint16_t wt_nearest_float16(float value);
