// The one matrix multiplication: out[m][n] (+)= sum_k left[m][k] * right[k][n].
//
// The right side is packed into panels of WT_NR columns, [panel][k][WT_NR], so that the microkernel reads it in order.
// Every output sums over k in order, so its bits do not depend on how a product is cut into blocks.
#pragma once

#include "kernels_simd/weight_types.h"

enum {
  // The rows of a register tile. On x86 the tall one fits only with a fused multiply-add, which needs no spare
  // register.
  WT_TALL_STRIP = 6,
  WT_SHORT_STRIP = 4,
// Tests define WT_TALL_TILE, to run the relaxed build's tile on engines without relaxed SIMD.
#if defined(__wasm_relaxed_simd__) || defined(WT_TALL_TILE)
  WT_MR = WT_TALL_STRIP,
#else
  WT_MR = WT_SHORT_STRIP,
#endif
  WT_NR = 8,   // columns of the register tile
  WT_KC = 288, // the most depth at once: a strip and a panel then fit the first-level cache
  WT_NC = 128, // the most columns packed at once
  WT_PACKED_FLOATS = (WT_KC + 2) * WT_NC,
  WT_FEW_ROWS = 2,     // with no more than these, packing would cost more than it saves
  WT_DIRECT_DEPTH = 8, // how much depth is then read at once
};

// Set at start-up. It changes no result, so tests run the other processor's kernels too.
extern bool wt_gemm_suits_arm;

// The height of the next strip when so many rows are left. It may be more than those, but never by more than it must.
static inline int wt_gemm_strip_height(int rows) {
  const bool may_be_tall = WT_MR == WT_TALL_STRIP || wt_gemm_suits_arm;
  const bool suits_tall = rows > 2 * WT_SHORT_STRIP || (rows > WT_SHORT_STRIP && rows <= WT_TALL_STRIP);
  return may_be_tall && suits_tall ? WT_TALL_STRIP : WT_SHORT_STRIP;
}

// Element [i][j] is the value start + i * row_stride + j * column_stride of `data`.
typedef struct {
  const void *data;
  int row_stride;
  int column_stride;
  // Only a right side may have a narrow type, and it must be contiguous one way or the other. Floats start at 0.
  const wt_weight_type *type;
  int start;
} wt_matrix;

typedef struct {
  int rows;
  int columns;
  int depth;
} wt_gemm_size;

static inline wt_matrix wt_row_major(const float *data, int row_stride) {
  return (wt_matrix){data, row_stride, 1};
}

static inline wt_matrix wt_transposed(wt_matrix matrix) {
  return (wt_matrix){matrix.data, matrix.column_stride, matrix.row_stride, matrix.type, matrix.start};
}

// The part of a matrix that starts at [row][column].
static inline wt_matrix wt_matrix_from(wt_matrix matrix, int row, int column) {
  const int offset = row * matrix.row_stride + column * matrix.column_stride;
  if (matrix.type) {
    matrix.start += offset;
  } else {
    matrix.data = (const float *)matrix.data + offset;
  }
  return matrix;
}

// How far apart panels of this depth should lie, so that they share no cache set.
static inline int wt_gemm_panel_stride(int depth) {
  return (depth | 2) * WT_NR;
}

// For a matrix that is contiguous one way or the other, and about to be packed or multiplied.
void wt_gemm_prefetch(wt_matrix matrix, int rows, int columns);

// Packs `depth` rows of `columns` floats into panels that start `panel_stride` floats apart. The last is filled up with
// zeros.
void wt_gemm_pack(float *panels, int panel_stride, wt_matrix right, int depth, int columns);
// The same for a narrow type, up to WT_KC by WT_NC. The compact core is linked without it.
__attribute__((weak)) void wt_gemm_pack_narrow(float *panels, int panel_stride, wt_matrix right, int depth,
                                               int columns);

// Multiplies by panels that are already packed. The depth is at most WT_KC. A left side is quickest if its rows lie
// WT_KC apart.
void wt_gemm_packed(float *out, int out_stride, wt_matrix left, const float *panels, int panel_stride,
                    wt_gemm_size size, bool accumulate);

// out[n] += sum_k row[k] * right[k][n], reading the right side where it lies, which must be floats that are contiguous
// one way or the other. The sizes are multiples of WT_NR and WT_DIRECT_DEPTH.
void wt_gemm_direct(float *out, const float *row, wt_matrix right, int columns, int depth);

// Multiplies matrices of any size, packing into WT_PACKED_FLOATS of scratch as it goes.
void wt_gemm(float *out, int out_stride, wt_matrix left, wt_matrix right, wt_gemm_size size, bool accumulate,
             float *scratch);
