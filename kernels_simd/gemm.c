#include "kernels_simd/gemm.h"

#include "base/integers.h"
#include "kernels_simd/gemm_tile.h"
#include "kernels_simd/simd.h"
#include "kernels_simd/vector.h"

#include <assert.h>

enum {
  CACHED_FLOATS = 6144, // most of a first-level cache
  // Up to so many columns, a strip is read where it lies. For more, a copy with its rows side by side repays itself.
  UNCOPIED_COLUMNS = 4 * WT_NR,
  PREFETCHED_ROWS = 96, // of the left side at once
};

void wt_gemm_prefetch(wt_matrix matrix, int rows, int columns) {
  const bool by_rows = matrix.column_stride == 1;
  const int block_length = matrix.type ? matrix.type->block_length : 1;
  const int block_bytes = matrix.type ? matrix.type->block_bytes : (int)sizeof(float);
  const int bytes = (by_rows ? columns : rows) / block_length * block_bytes;
  const int stride = (by_rows ? matrix.row_stride : matrix.column_stride) / block_length * block_bytes;
  const char *first = (const char *)matrix.data + (size_t)(matrix.start / block_length) * block_bytes;
  wt_prefetch_runs(first, by_rows ? rows : columns, stride, bytes);
}

// A tile that overhangs the output goes through a whole one on the stack.
__attribute__((noinline)) static void multiply_edge(const wt_tile_row *tiles, int panel, int rows, int columns) {
  float whole[WT_TALL_STRIP * WT_NR];
  float *out = tiles->out + panel * WT_NR;
  if (tiles->accumulate) {
    fill_floats(whole, 0, WT_TALL_STRIP * WT_NR);
    for (int row = 0; row < rows; row++) {
      copy_floats(whole + row * WT_NR, out + row * tiles->out_stride, columns);
    }
  }
  wt_tile_row one = *tiles;
  one.out = whole;
  one.out_stride = WT_NR;
  one.panels += panel * tiles->panel_stride;
  one.panel_count = 1;
  wt_multiply_tiles(&one);
  for (int row = 0; row < rows; row++) {
    copy_floats(out + row * tiles->out_stride, whole + row * WT_NR, columns);
  }
}

static inline float element(wt_matrix matrix, int row, int column) {
  return ((const float *)matrix.data)[row * matrix.row_stride + column * matrix.column_stride];
}

static inline f32x4 load_elements(wt_matrix matrix, int offset) {
  return load((const float *)matrix.data + offset);
}

// `wt_matrix_from`, for a matrix that is known to be of floats.
static inline wt_matrix floats_from(wt_matrix matrix, int row, int column) {
  matrix.type = NULL;
  return wt_matrix_from(matrix, row, column);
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
__attribute__((noinline)) static void copy_block(float *out, int out_stride, wt_matrix from, int rows, int columns) {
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
      copy_transposing(out + row * out_stride, out_stride, floats_from(from, row, 0), columns);
    }
  }
  for (int row = vector_columns == columns ? vector_rows : 0; row < rows; row++) {
    for (int column = row < vector_rows ? vector_columns : 0; column < columns; column++) {
      out[row * out_stride + column] = element(from, row, column);
    }
  }
}

// A whole panel whose rows are contiguous.
__attribute__((always_inline)) static inline void pack_rows(float *panel, wt_matrix from, int depth) {
  for (const float *end = panel + depth * WT_NR; panel < end; panel += WT_NR, from = floats_from(from, 1, 0)) {
    store(panel, load_elements(from, 0));
    store(panel + LANES, load_elements(from, LANES));
  }
}

// A whole panel whose columns are contiguous, as far as they make whole vectors. Gives that depth.
__attribute__((always_inline)) static inline int pack_columns(float *panel, wt_matrix from, int depth) {
  const int whole = depth - depth % LANES;
  const float *start = from.data;
  for (const float *end = panel + whole * WT_NR; panel < end; panel += LANES * WT_NR, start += LANES) {
    const float *column = start;
#pragma unroll
    for (int first = 0; first < WT_NR; first += LANES) {
      f32x4 square[LANES];
#pragma unroll
      for (int i = 0; i < LANES; i++, column += from.column_stride) {
        square[i] = load(column);
      }
      transpose(square);
#pragma unroll
      for (int k = 0; k < LANES; k++) {
        store(panel + k * WT_NR + first, square[k]);
      }
    }
  }
  return whole;
}

void wt_gemm_pack(float *panels, int panel_stride, wt_matrix right, int depth, int columns) {
  for (int column = 0; column < columns; column += WT_NR, panels += panel_stride) {
    const wt_matrix from = floats_from(right, 0, column);
    int done = 0;
    if (columns - column < WT_NR) {
      fill_floats(panels, 0, depth * WT_NR);
    } else if (from.column_stride == 1) {
      pack_rows(panels, from, depth);
      done = depth;
    } else if (from.row_stride == 1) {
      done = pack_columns(panels, from, depth);
    }
    if (done < depth) {
      copy_block(panels + done * WT_NR, WT_NR, floats_from(from, done, 0), depth - done,
                 wt_min(WT_NR, columns - column));
    }
  }
}

// Copies a square's worth of depth from contiguous rows into [k][height].
__attribute__((always_inline)) static inline void interleave_square(float *out, const float *rows, int stride,
                                                                    int height) {
  f32x4 square[LANES];
#pragma unroll
  for (int i = 0; i < LANES; i++, rows += stride) {
    square[i] = load(rows);
  }
  transpose(square);
#pragma unroll
  for (int k = 0; k < LANES; k++) {
    store(out + k * height, square[k]);
  }
  if (height > LANES) {
    const f32x4 fifth = load(rows);
    const f32x4 sixth = load(rows + stride);
    store_halves(out + LANES, height, __builtin_shufflevector(fifth, sixth, 0, 4, 1, 5));
    store_halves(out + LANES + 2 * height, height, __builtin_shufflevector(fifth, sixth, 2, 6, 3, 7));
  }
}

// The depth is at least a square's. The last square overlaps the one before.
__attribute__((noinline)) static void interleave_rows(float *out, const float *rows, int stride, int depth) {
  const float *last = rows + depth - LANES;
  for (float *to = out; rows < last; rows += LANES, to += LANES * WT_MR) {
    interleave_square(to, rows, stride, WT_MR);
  }
  interleave_square(out + (depth - LANES) * WT_MR, last, stride, WT_MR);
}

// Copies rows that lie side by side, `step` apart, into [k][height].
__attribute__((noinline)) static void close_up_rows(float *out, const float *rows, int step, int height, int depth) {
  const int rest = height - LANES;
  for (const float *end = out + depth * height; out < end; out += height, rows += step) {
    store(out, load(rows));
    store(out + rest, load(rows + rest));
  }
}

// For a strip of any layout, whose missing rows become zeros.
static inline void copy_rows(float *out, wt_matrix left, int rows, int height, int depth) {
  copy_block(out, WT_KC, left, rows, depth);
  for (int missing = rows; missing < height; missing++) {
    fill_floats(out + missing * WT_KC, 0, depth);
  }
}

// Reads the rows where they lie, unless a copy is quicker.
static inline wt_strip strip_of(wt_matrix left, int height, wt_gemm_size size, float *copy) {
  const bool is_whole = size.rows == height;
  if (is_whole && left.column_stride == 1) {
    const bool gains = left.row_stride != WT_KC && size.columns > UNCOPIED_COLUMNS && size.depth >= LANES;
    if (!gains || height != WT_MR || wt_takes_lanes(height)) {
      return (wt_strip){left.data, height, left.row_stride, 1};
    }
    interleave_rows(copy, left.data, left.row_stride, size.depth);
    return (wt_strip){copy, height, 1, height};
  }
  if (is_whole && left.row_stride == 1 && !wt_takes_lanes(height)) {
    if (left.column_stride == WT_KC || (int64_t)left.column_stride * size.depth <= CACHED_FLOATS) {
      return (wt_strip){left.data, height, 1, left.column_stride};
    }
    close_up_rows(copy, left.data, left.column_stride, height, size.depth);
    return (wt_strip){copy, height, 1, height};
  }
  copy_rows(copy, left, size.rows, height, size.depth);
  return (wt_strip){copy, height, WT_KC, 1};
}

void wt_gemm_packed(float *out, int out_stride, wt_matrix left, const float *panels, int panel_stride,
                    wt_gemm_size size, bool accumulate) {
  assert(size.depth > 0 && size.depth <= WT_KC && !left.type);

  _Alignas(64) float copy[WT_TALL_STRIP * WT_KC];
  wt_tile_row tiles = {
      .out_stride = out_stride,
      .panels = panels,
      .panel_stride = panel_stride,
      .depth = size.depth,
      .accumulate = accumulate,
  };
  int prefetched = left.row_stride == WT_KC || size.rows <= WT_TALL_STRIP ? size.rows : 0;
  for (int row = 0; row < size.rows; row += tiles.left.height) {
    if (row >= prefetched) {
      prefetched = wt_min(row + PREFETCHED_ROWS, size.rows);
      wt_gemm_prefetch(floats_from(left, row, 0), prefetched - row, size.depth);
    }
    const int height = wt_gemm_strip_height(size.rows - row);
    const int rows = wt_min(height, size.rows - row);
    tiles.out = out + row * out_stride;
    tiles.left = strip_of(floats_from(left, row, 0), height, (wt_gemm_size){rows, size.columns, size.depth}, copy);
    tiles.panel_count = rows == height ? size.columns / WT_NR : 0;
    if (tiles.panel_count > 0) {
      wt_multiply_tiles(&tiles);
    }
    for (int panel = tiles.panel_count; panel * WT_NR < size.columns; panel++) {
      multiply_edge(&tiles, panel, rows, wt_min(WT_NR, size.columns - panel * WT_NR));
    }
  }
}

__attribute__((noinline)) static void pack_and_multiply(float *out, int out_stride, wt_matrix left, wt_matrix right,
                                                        wt_gemm_size size, bool accumulate, float *scratch) {
  // Blocks of equal depth, so that the last is not a sliver. A narrow type is quickest in whole groups.
  const int even_depth = wt_divide_up(size.depth, wt_divide_up(size.depth, WT_KC));
  const int block_depth = wt_round_up(even_depth, right.type ? WT_GROUP : LANES);
  for (int column = 0; column < size.columns; column += WT_NC) {
    for (int k = 0; k < size.depth; k += block_depth) {
      const wt_gemm_size block = {size.rows, wt_min(WT_NC, size.columns - column), wt_min(block_depth, size.depth - k)};
      const int panel_stride = wt_gemm_panel_stride(block.depth);
      const wt_matrix part = wt_matrix_from(right, k, column);
      wt_gemm_prefetch(part, block.depth, block.columns);
      if (part.type) {
        wt_gemm_pack_narrow(scratch, panel_stride, part, block.depth, block.columns);
      } else {
        wt_gemm_pack(scratch, panel_stride, part, block.depth, block.columns);
      }
      wt_gemm_packed(out + column, out_stride, floats_from(left, 0, k), scratch, panel_stride, block,
                     accumulate || k > 0);
    }
  }
}

void wt_gemm(float *out, int out_stride, wt_matrix left, wt_matrix right, wt_gemm_size size, bool accumulate,
             float *scratch) {
  const int depth = size.depth - size.depth % WT_DIRECT_DEPTH;
  const bool is_contiguous = left.column_stride == 1 && (right.row_stride == 1 || right.column_stride == 1);
  const bool is_direct = size.rows <= WT_FEW_ROWS && is_contiguous && depth > 0 && !right.type;
  const int columns = is_direct ? size.columns - size.columns % WT_NR : 0;

  for (int row = 0; columns > 0 && row < size.rows; row++) {
    if (!accumulate) {
      fill_floats(out + row * out_stride, 0, columns);
    }
    wt_gemm_direct(out + row * out_stride, floats_from(left, row, 0).data, right, columns, depth);
  }
  if (columns > 0 && depth < size.depth) {
    pack_and_multiply(out, out_stride, floats_from(left, 0, depth), wt_matrix_from(right, depth, 0),
                      (wt_gemm_size){size.rows, columns, size.depth - depth}, true, scratch);
  }
  size.columns -= columns;
  pack_and_multiply(out + columns, out_stride, left, wt_matrix_from(right, 0, columns), size, accumulate, scratch);
}
