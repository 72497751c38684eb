// One row times a matrix that is read once, as in decoding. Each sum runs over k in order, as the microkernel's do, so
// a row gives the same bits alone as in a batch.
#include "kernels_simd/gemm.h"
#include "kernels_simd/simd.h"

_Static_assert(WT_NR == 2 * LANES, "a panel is two vectors wide");

// For rows that are contiguous: adds WT_DIRECT_DEPTH of them to the output.
static inline void add_rows(float *out, const float *factors, const float *rows, int stride, int columns) {
  for (int column = 0; column < columns; column += LANES) {
    f32x4 sum = load(out + column);
#pragma unroll
    for (int k = 0; k < WT_DIRECT_DEPTH; k++) {
      sum = multiply_add(load_splat(factors + k), load(rows + k * stride + column), sum);
    }
    store(out + column, sum);
  }
}

// For columns that are contiguous: adds a vector's worth of depth from four of them.
static inline f32x4 add_square(f32x4 sum, const float *factors, const float *columns, int stride) {
  f32x4 square[LANES];
#pragma unroll
  for (int i = 0; i < LANES; i++) {
    square[i] = load(columns + i * stride);
  }
  transpose(square);
#pragma unroll
  for (int k = 0; k < LANES; k++) {
    sum = multiply_add(load_splat(factors + k), square[k], sum);
  }
  return sum;
}

// One panel's columns at a time: with more, the processor's prefetcher loses track of them and the speed halves.
static inline void add_columns(float *out, const float *row, const float *columns, int stride, int depth) {
  f32x4 first = load(out);
  f32x4 second = load(out + LANES);
  for (const float *end = row + depth; row < end; row += LANES, columns += LANES) {
    first = add_square(first, row, columns, stride);
    second = add_square(second, row, columns + LANES * stride, stride);
  }
  store(out, first);
  store(out + LANES, second);
}

void wt_gemm_direct(float *out, const float *row, wt_matrix right, int columns, int depth) {
  const float *data = right.data;
  if (right.column_stride == 1) {
    for (int k = 0; k < depth; k += WT_DIRECT_DEPTH) {
      add_rows(out, row + k, data + k * right.row_stride, right.row_stride, columns);
    }
    return;
  }
  for (int column = 0; column < columns; column += WT_NR) {
    add_columns(out + column, row, data + column * right.column_stride, right.column_stride, depth);
  }
}
