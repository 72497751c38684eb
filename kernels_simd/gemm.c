#include "kernels_simd/gemm.h"

#include "base/integers.h"
#include "kernels_simd/simd.h"

#include <assert.h>
#include <string.h>

enum {
  VECTORS = WT_NR / LANES,
  CACHED_FLOATS = 6144, // most of a first-level cache
  // Up to so many, moving a pointer for each row costs less than copying them. Fused multiply-adds leave time for it.
  UNCOPIED_COLUMNS = WT_MR > 4 ? WT_NC : 2 * WT_NR,
};

// WT_MR rows of the left side. Either the rows lie side by side, or each is contiguous.
typedef struct {
  const float *data;
  int row_stride;
  int step; // from one k to the next
} strip;

// One register tile. Its loops over the tile are unrolled so that the sums stay in registers.
__attribute__((always_inline)) static inline void multiply_tile(float *out, int out_stride, const float *left,
                                                                int row_stride, int step, const float *panel, int depth,
                                                                bool accumulate) {
  f32x4 sums[WT_MR * VECTORS];
#pragma unroll
  for (int i = 0; i < WT_MR * VECTORS; i++) {
    sums[i] = accumulate ? load(out + i / VECTORS * out_stride + i % VECTORS * LANES) : splat(0);
  }
  const float *end = panel + depth * WT_NR;
  do {
#pragma unroll
    for (int i = 0; i < WT_MR * VECTORS; i++) {
      sums[i] = multiply_add(load_splat(left + i / VECTORS * row_stride), load(panel + i % VECTORS * LANES), sums[i]);
    }
    left += step;
    panel += WT_NR;
  } while (panel != end);
#pragma unroll
  for (int i = 0; i < WT_MR * VECTORS; i++) {
    store(out + i / VECTORS * out_stride + i % VECTORS * LANES, sums[i]);
  }
}

// The microkernels are not inlined, since V8 optimizes a function only between calls. The first two need one pointer
// for all their rows, and the third has one for each to move.
__attribute__((noinline)) static void multiply_usual_rows(float *out, int out_stride, const float *left,
                                                          const float *panel, int depth, bool accumulate) {
  multiply_tile(out, out_stride, left, WT_KC, 1, panel, depth, accumulate);
}

__attribute__((noinline)) static void multiply_columns(float *out, int out_stride, const float *left, int step,
                                                       const float *panel, int depth, bool accumulate) {
  multiply_tile(out, out_stride, left, 1, step, panel, depth, accumulate);
}

__attribute__((noinline)) static void multiply_any_rows(float *out, int out_stride, const float *left, int row_stride,
                                                        const float *panel, int depth, bool accumulate) {
  multiply_tile(out, out_stride, left, row_stride, 1, panel, depth, accumulate);
}

static inline void multiply(float *out, int out_stride, strip left, const float *panel, int depth, bool accumulate) {
  if (left.row_stride == 1) {
    multiply_columns(out, out_stride, left.data, left.step, panel, depth, accumulate);
  } else if (left.row_stride == WT_KC) {
    multiply_usual_rows(out, out_stride, left.data, panel, depth, accumulate);
  } else {
    multiply_any_rows(out, out_stride, left.data, left.row_stride, panel, depth, accumulate);
  }
}

// A tile that overhangs the output goes through a whole one on the stack.
static void multiply_edge(float *out, int out_stride, strip left, const float *panel, wt_gemm_size size,
                          bool accumulate) {
  float tile[WT_MR * WT_NR];
  if (accumulate) {
    fill_floats(tile, 0, WT_MR * WT_NR);
    for (int row = 0; row < size.rows; row++) {
      copy_floats(tile + row * WT_NR, out + row * out_stride, size.columns);
    }
  }
  multiply(tile, WT_NR, left, panel, size.depth, accumulate);
  for (int row = 0; row < size.rows; row++) {
    copy_floats(out + row * out_stride, tile + row * WT_NR, size.columns);
  }
}

static inline float element(wt_matrix matrix, int row, int column) {
  const int offset = row * matrix.row_stride + column * matrix.column_stride;
  if (!matrix.is_bfloat16) {
    return ((const float *)matrix.data)[offset];
  }
  const uint32_t bits = (uint32_t)((const uint16_t *)matrix.data)[offset] << 16;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline f32x4 load_elements(wt_matrix matrix, int offset) {
  return matrix.is_bfloat16 ? load_bfloat16((const uint16_t *)matrix.data + offset)
                            : load((const float *)matrix.data + offset);
}

// Copies four rows of a matrix whose columns lie in order in memory, for as many columns as make whole squares.
static inline void copy_transposing(float *out, int out_stride, wt_matrix from, int columns) {
  for (int column = 0; column + LANES <= columns; column += LANES) {
    f32x4 square[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++) {
      square[i] = load_elements(from, (column + i) * from.column_stride);
    }
    transpose(square);
#pragma unroll
    for (int i = 0; i < LANES; i++) {
      store(out + i * out_stride + column, square[i]);
    }
  }
}

// Copies a block of any layout into row-major floats: with vectors where it is contiguous either way, and one by one at
// the edges.
__attribute__((always_inline)) static inline void copy_block(float *out, int out_stride, wt_matrix from, int rows,
                                                             int columns) {
  int vector_rows = 0;
  const int vector_columns = columns - columns % LANES;
  if (from.column_stride == 1) {
    vector_rows = rows;
    for (int row = 0; row < rows; row++) {
      for (int column = 0; column < vector_columns; column += LANES) {
        store(out + row * out_stride + column, load_elements(from, row * from.row_stride + column));
      }
    }
  } else if (from.row_stride == 1 && rows >= LANES) {
    vector_rows = rows;
    for (int next = 0; next < rows; next += LANES) {
      const int row = wt_min(next, rows - LANES); // the last square overlaps the one before
      copy_transposing(out + row * out_stride, out_stride, wt_matrix_from(from, row, 0), columns);
    }
  }
  for (int row = vector_columns == columns ? vector_rows : 0; row < rows; row++) {
    for (int column = row < vector_rows ? vector_columns : 0; column < columns; column++) {
      out[row * out_stride + column] = element(from, row, column);
    }
  }
}

void wt_gemm_pack(float *panels, int panel_stride, wt_matrix right, int depth, int columns) {
  int column = 0;
  for (; column + WT_NR <= columns; column += WT_NR, panels += panel_stride) {
    copy_block(panels, WT_NR, wt_matrix_from(right, 0, column), depth, WT_NR);
  }
  if (column < columns) {
    fill_floats(panels, 0, depth * WT_NR);
    copy_block(panels, WT_NR, wt_matrix_from(right, 0, column), depth, columns - column);
  }
}

// Reads the rows where they lie, unless a copy is quicker.
static inline strip strip_of(wt_matrix left, wt_gemm_size size, float *copy) {
  const bool is_whole = size.rows == WT_MR;
  if (is_whole && left.column_stride == 1 && (left.row_stride == WT_KC || size.columns <= UNCOPIED_COLUMNS)) {
    return (strip){left.data, left.row_stride, 1};
  }
  if (is_whole && left.row_stride == 1) {
    if (left.column_stride <= CACHED_FLOATS / size.depth) {
      return (strip){left.data, 1, left.column_stride};
    }
    for (int k = 0; k < size.depth; k++) {
      const float *from = wt_matrix_from(left, 0, k).data;
      store(copy + k * WT_MR, load(from));
      store(copy + (k + 1) * WT_MR - LANES, load(from + WT_MR - LANES));
    }
    return (strip){copy, 1, WT_MR};
  }
  copy_block(copy, WT_KC, left, size.rows, size.depth);
  for (int missing = size.rows; missing < WT_MR; missing++) {
    fill_floats(copy + missing * WT_KC, 0, size.depth);
  }
  return (strip){copy, WT_KC, 1};
}

void wt_gemm_packed(float *out, int out_stride, wt_matrix left, const float *panels, int panel_stride,
                    wt_gemm_size size, bool accumulate) {
  assert(size.depth > 0 && size.depth <= WT_KC && !left.is_bfloat16);
  left.is_bfloat16 = false; // lets the compiler drop that case from the copy

  _Alignas(64) float copy[WT_MR * WT_KC];
  for (int row = 0; row < size.rows; row += WT_MR) {
    const int rows = wt_min(WT_MR, size.rows - row);
    const strip part = strip_of(wt_matrix_from(left, row, 0), (wt_gemm_size){rows, size.columns, size.depth}, copy);
    const float *panel = panels;
    for (int column = 0; column < size.columns; column += WT_NR, panel += panel_stride) {
      float *tile = out + row * out_stride + column;
      const int columns = wt_min(WT_NR, size.columns - column);
      if (rows == WT_MR && columns == WT_NR) {
        multiply(tile, out_stride, part, panel, size.depth, accumulate);
      } else {
        multiply_edge(tile, out_stride, part, panel, (wt_gemm_size){rows, columns, size.depth}, accumulate);
      }
    }
  }
}

__attribute__((noinline)) static void pack_and_multiply(float *out, int out_stride, wt_matrix left, wt_matrix right,
                                                        wt_gemm_size size, bool accumulate, float *scratch) {
  // Blocks of equal depth, so that the last is not a sliver.
  const int block_depth = wt_round_up(wt_divide_up(size.depth, wt_divide_up(size.depth, WT_KC)), LANES);
  for (int column = 0; column < size.columns; column += WT_NC) {
    for (int k = 0; k < size.depth; k += block_depth) {
      const wt_gemm_size block = {size.rows, wt_min(WT_NC, size.columns - column), wt_min(block_depth, size.depth - k)};
      const int panel_stride = (block.depth | 2) * WT_NR; // so that panels share no cache set
      wt_gemm_pack(scratch, panel_stride, wt_matrix_from(right, k, column), block.depth, block.columns);
      wt_gemm_packed(out + column, out_stride, wt_matrix_from(left, 0, k), scratch, panel_stride, block,
                     accumulate || k > 0);
    }
  }
}

void wt_gemm(float *out, int out_stride, wt_matrix left, wt_matrix right, wt_gemm_size size, bool accumulate,
             float *scratch) {
  const int depth = size.depth - size.depth % WT_DIRECT_DEPTH;
  const bool is_contiguous = left.column_stride == 1 && (right.row_stride == 1 || right.column_stride == 1);
  const bool is_direct = size.rows <= WT_FEW_ROWS && is_contiguous && depth > 0;
  const int columns = is_direct ? size.columns - size.columns % WT_NR : 0;

  for (int row = 0; columns > 0 && row < size.rows; row++) {
    if (!accumulate) {
      fill_floats(out + row * out_stride, 0, columns);
    }
    wt_gemm_direct(out + row * out_stride, wt_matrix_from(left, row, 0).data, right, columns, depth);
  }
  if (columns > 0 && depth < size.depth) {
    pack_and_multiply(out, out_stride, wt_matrix_from(left, 0, depth), wt_matrix_from(right, depth, 0),
                      (wt_gemm_size){size.rows, columns, size.depth - depth}, true, scratch);
  }
  size.columns -= columns;
  pack_and_multiply(out + columns, out_stride, left, wt_matrix_from(right, 0, columns), size, accumulate, scratch);
}
