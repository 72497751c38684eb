// The blocks of the quantized types. A value is a small whole number, its level, on a grid that it shares with its
// neighbours. Scales and minimums of 16 bits are float16.
#pragma once

#include "kernels_simd/halves.h"

extern const wt_weight_type WT_Q8_0_TYPE;
extern const wt_weight_type WT_Q4_0_TYPE;
extern const wt_weight_type WT_Q4_1_TYPE;
extern const wt_weight_type WT_Q5_0_TYPE;
extern const wt_weight_type WT_Q5_1_TYPE;
extern const wt_weight_type WT_Q4_K_TYPE;
extern const wt_weight_type WT_Q5_K_TYPE;
extern const wt_weight_type WT_Q6_K_TYPE;

enum {
  WT_HALF_GROUP = WT_GROUP / 2,
  WT_K_GROUPS = WT_LONGEST_BLOCK / WT_GROUP,
};

typedef struct {
  uint16_t scale;
  int8_t levels[WT_GROUP];
} wt_q8_0;

// In these four, byte i has the low four bits of levels i and i + 16, and bit i of `fifth_bits` is level i's.
typedef struct {
  uint16_t scale; // level 8 is zero
  uint8_t nibbles[WT_HALF_GROUP];
} wt_q4_0;

typedef struct {
  uint16_t scale;
  uint16_t minimum;
  uint8_t nibbles[WT_HALF_GROUP];
} wt_q4_1;

typedef struct {
  uint16_t scale; // level 16 is zero
  uint16_t fifth_bits[2];
  uint8_t nibbles[WT_HALF_GROUP];
} wt_q5_0;

typedef struct {
  uint16_t scale;
  uint16_t minimum;
  uint16_t fifth_bits[2];
  uint8_t nibbles[WT_HALF_GROUP];
} wt_q5_1;

// Each group's scale and offset is a multiple, of six bits, of the block's unit for it. The first four groups' are the
// low bits of `scales` and `offsets`. The others have their top two bits above those, and the rest in `later`.
typedef struct {
  uint16_t scale_unit;
  uint16_t offset_unit;
  uint8_t scales[WT_K_GROUPS / 2];
  uint8_t offsets[WT_K_GROUPS / 2];
  uint8_t later[WT_K_GROUPS / 2];
} wt_k_grids;

// Two groups share a row of nibbles, the earlier one in the low bits.
typedef struct {
  wt_k_grids grids;
  uint8_t nibbles[WT_K_GROUPS / 2][WT_GROUP];
} wt_q4_k;

typedef struct {
  wt_k_grids grids;
  uint8_t fifth_bits[WT_GROUP]; // a bit of each byte for each group
  uint8_t nibbles[WT_K_GROUPS / 2][WT_GROUP];
} wt_q5_k;

// Of each four groups, the first two have the low nibbles. Level 32 is zero, and each half of a group has a scale.
typedef struct {
  uint8_t nibbles[2][2][WT_GROUP];
  uint8_t top_bits[2][WT_GROUP]; // two bits of each byte for each group
  int8_t scales[2 * WT_K_GROUPS];
  uint16_t scale_unit;
} wt_q6_k;

// value = scale * level - offset, with the same number in every lane
typedef struct {
  f32x4 scales[2]; // for each half of a group
  f32x4 offset;
} wt_level_grid;

// The others' levels start at 0, and their grids have an offset.
static inline bool wt_has_signed_levels(wt_dtype dtype) {
  return dtype == WT_Q8_0 || dtype == WT_Q6_K;
}

__attribute__((always_inline)) static inline wt_level_grid wt_even_grid(f32x4 scale, f32x4 offset) {
  return (wt_level_grid){{scale, scale}, offset};
}

__attribute__((always_inline)) static inline wt_level_grid wt_k_grid(const wt_k_grids *grids, int group) {
  const int i = group % (WT_K_GROUPS / 2);
  const int scale = group == i ? grids->scales[i] & 63 : grids->scales[i] >> 6 << 4 | (grids->later[i] & 15);
  const int offset = group == i ? grids->offsets[i] & 63 : grids->offsets[i] >> 6 << 4 | grids->later[i] >> 4;
  return wt_even_grid(splat_float16(grids->scale_unit) * (float)scale,
                      splat_float16(grids->offset_unit) * (float)offset);
}

__attribute__((always_inline)) static inline wt_level_grid wt_read_grid(wt_dtype dtype, const void *block, int group) {
  if (dtype == WT_Q4_K || dtype == WT_Q5_K) {
    return wt_k_grid(block, group);
  }
  if (dtype == WT_Q6_K) {
    const wt_q6_k *own = block;
    const f32x4 unit = splat_float16(own->scale_unit);
    return (wt_level_grid){{unit * (float)own->scales[2 * group], unit * (float)own->scales[2 * group + 1]}};
  }
  const uint16_t *start = block;
  const f32x4 scale = splat_float16(start[0]);
  if (dtype == WT_Q4_1 || dtype == WT_Q5_1) {
    return wt_even_grid(scale, -splat_float16(start[1]));
  }
  return wt_even_grid(scale, dtype == WT_Q8_0 ? splat(0) : scale * constant(dtype == WT_Q4_0 ? 8 : 16));
}
