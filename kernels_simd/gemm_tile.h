// The microkernels, each of which multiplies a strip of the left side by some panels. All of them give the same bits.
#pragma once

#include "kernels_simd/gemm.h"

// Rows of the left side, as many as `wt_gemm_strip_height` gave. Either they lie side by side, or each is contiguous.
typedef struct {
  const float *data;
  int height;
  int row_stride;
  int step; // from one k to the next
} wt_strip;

// Whole register tiles, side by side.
typedef struct {
  float *out;
  int out_stride;
  wt_strip left;
  const float *panels;
  int panel_stride;
  int panel_count; // at least 1
  int depth;
  bool accumulate;
} wt_tile_row;

// ARM's kernel takes only contiguous rows.
static inline bool wt_takes_lanes(int height) {
  return wt_gemm_suits_arm && height == WT_TALL_STRIP;
}

void wt_multiply_tiles(const wt_tile_row *tiles);
