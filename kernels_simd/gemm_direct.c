// One row times a matrix that is read once, as in decoding. Each sum runs over k in order, as the microkernel's do, so
// a row gives the same bits alone as in a batch.
#include "kernels_simd/gemm.h"
#include "kernels_simd/simd.h"

_Static_assert(WT_NR == 2 * LANES, "a panel is two vectors wide");

// For rows that are contiguous: adds WT_DIRECT_DEPTH of them to the output.
__attribute__((always_inline)) static inline void add_rows(float *out, const float *factors, const char *rows,
                                                           int stride_bytes, int columns, bool is_bfloat16) {
  for (int column = 0; column < columns; column += LANES) {
    f32x4 sum = load(out + column);
#pragma unroll
    for (int k = 0; k < WT_DIRECT_DEPTH; k++) {
      const char *row = rows + k * stride_bytes;
      const f32x4 weights =
          is_bfloat16 ? load_bfloat16((const uint16_t *)row + column) : load((const float *)row + column);
      sum = multiply_add(load_splat(factors + k), weights, sum);
    }
    store(out + column, sum);
  }
}

// For columns that are contiguous: adds a vector's worth of depth from four of them. A lane holds two bfloat16s.
static inline f32x4 add_square(f32x4 sum, const float *factors, const char *columns, int stride_bytes,
                               bool is_bfloat16) {
  f32x4 square[LANES];
#pragma unroll
  for (int i = 0; i < LANES; i++) {
    square[i] = load((const float *)(columns + i * stride_bytes));
  }
  transpose(square);
#pragma unroll
  for (int k = 0; k < LANES; k++) {
    if (is_bfloat16) {
      sum = multiply_add(load_splat(factors + 2 * k), (f32x4)((u32x4)square[k] << 16), sum);
      sum = multiply_add(load_splat(factors + 2 * k + 1), (f32x4)((u32x4)square[k] & 0xFFFF0000U), sum);
    } else {
      sum = multiply_add(load_splat(factors + k), square[k], sum);
    }
  }
  return sum;
}

// One panel's columns at a time: with more, the processor's prefetcher loses track of them and the speed halves.
__attribute__((always_inline)) static inline void add_columns(float *out, const float *row, const char *columns,
                                                              int stride_bytes, int depth, bool is_bfloat16) {
  f32x4 first = load(out);
  f32x4 second = load(out + LANES);
  for (const float *end = row + depth; row < end; row += is_bfloat16 ? 2 * LANES : LANES, columns += sizeof(f32x4)) {
    first = add_square(first, row, columns, stride_bytes, is_bfloat16);
    second = add_square(second, row, columns + LANES * stride_bytes, stride_bytes, is_bfloat16);
  }
  store(out, first);
  store(out + LANES, second);
}

__attribute__((always_inline)) static inline void multiply(float *out, const float *row, wt_matrix right, int columns,
                                                           int depth, bool is_bfloat16) {
  const int size = is_bfloat16 ? sizeof(uint16_t) : sizeof(float);
  if (right.column_stride == 1) {
    for (int k = 0; k < depth; k += WT_DIRECT_DEPTH) {
      add_rows(out, row + k, wt_matrix_from(right, k, 0).data, right.row_stride * size, columns, is_bfloat16);
    }
    return;
  }
  for (int column = 0; column < columns; column += WT_NR) {
    add_columns(out + column, row, wt_matrix_from(right, 0, column).data, right.column_stride * size, depth,
                is_bfloat16);
  }
}

void wt_gemm_direct(float *out, const float *row, wt_matrix right, int columns, int depth) {
  if (right.is_bfloat16) {
    multiply(out, row, right, columns, depth, true);
  } else {
    multiply(out, row, right, columns, depth, false);
  }
}
