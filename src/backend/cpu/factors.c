#include "backend/cpu/factors.h"

#include "backend/cpu/cpu.h"
#include "kernels_simd/gemm.h"
#include "kernels_simd/vector.h"
#include "runtime/pool.h"

#include <math.h>

_Static_assert(WT_PACKED_FLOATS + WT_SEGMENT_VALUES + 2 * WT_WIDEST_FACTOR <= WT_SCRATCH_FLOATS,
               "scratch is too small");

const float *wt_expand_factors(const wt_segment *segment, float *scratch) {
  const int height = segment->parameter->shape.dims[0];
  const int width = segment->parameter->shape.dims[1];
  const int first_row = segment->first / width;
  const int rows = wt_divide_up(segment->first + segment->count, width) - first_row;
  const float *by_row = (const float *)wt_cpu_address(segment->gradient.values) + first_row;
  const float *by_column = wt_cpu_address(segment->gradient.by_column);
  float *out = scratch + WT_PACKED_FLOATS;
  if (segment->gradient.samples == 1) {
    for (int row = 0; row < rows; row++) {
      wt_scale(out + row * width, by_column, by_row[row], width);
    }
  } else {
    wt_gemm(out, width, wt_transposed(wt_row_major(by_row, height)), wt_row_major(by_column, width),
            (wt_gemm_size){rows, width, segment->gradient.samples}, false, scratch);
  }
  return out + segment->first % width;
}

// Each pair of samples adds the product of its two dot products.
float wt_factor_squares(const wt_segment *segment) {
  const int height = segment->parameter->shape.dims[0];
  const int width = segment->parameter->shape.dims[1];
  const float *by_row = wt_cpu_address(segment->gradient.values);
  const float *by_column = wt_cpu_address(segment->gradient.by_column);
  double squares = 0;
  for (int i = 0; i < segment->gradient.samples; i++) {
    for (int j = 0; j <= i; j++) {
      const double of_rows = wt_dot(by_row + i * height, by_row + j * height, height);
      squares += (i == j ? 1 : 2) * of_rows * wt_dot(by_column + i * width, by_column + j * width, width);
    }
  }
  return (float)fabs(squares); // rounding can take a sum of nearly nothing below zero
}
