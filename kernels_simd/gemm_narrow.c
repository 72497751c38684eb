// Packs a right side of a narrow type. It is unpacked a few runs at a time, so no float copy of it is ever held.
#include "kernels_simd/gemm.h"

#include "base/integers.h"
#include "kernels_simd/halves.h"

// A whole panel whose columns are contiguous. Bfloat16s are transposed in pairs, which halves the shuffles.
static inline void pack_bfloat16_columns(float *panel, const uint16_t *start, int stride, int depth) {
  for (const float *end = panel + depth * WT_NR; panel < end; panel += 2 * LANES * WT_NR, start += 2 * LANES) {
    const uint16_t *column = start;
#pragma unroll
    for (int first = 0; first < WT_NR; first += LANES) {
      f32x4 square[LANES];
#pragma unroll
      for (int i = 0; i < LANES; i++, column += stride) {
        square[i] = (f32x4)wasm_v128_load(column);
      }
      transpose(square);
#pragma unroll
      for (int k = 0; k < LANES; k++) {
        store(panel + 2 * k * WT_NR + first, (f32x4)((u32x4)square[k] << 16));
        store(panel + (2 * k + 1) * WT_NR + first, (f32x4)((u32x4)square[k] & 0xFFFF0000U));
      }
    }
  }
}

__attribute__((noinline)) static void pack_columns(float *panel, wt_matrix from, int depth, int columns) {
  if (from.type == &WT_BFLOAT16_TYPE && columns == WT_NR && depth % (2 * LANES) == 0) {
    pack_bfloat16_columns(panel, (const uint16_t *)from.data + from.start, from.column_stride, depth);
    return;
  }
  _Alignas(64) float unpacked[WT_NR * WT_KC];
  for (int column = 0; column < columns; column++) {
    wt_unpack(unpacked + column * WT_KC, from.type, from.data, from.start + column * from.column_stride, depth);
  }
  wt_gemm_pack(panel, 0, wt_transposed(wt_row_major(unpacked, WT_KC)), depth, columns);
}

__attribute__((noinline)) static void pack_rows(float *panels, int panel_stride, wt_matrix from, int depth,
                                                int columns) {
  _Alignas(64) float unpacked[WT_NC];
  fill_floats(unpacked, 0, WT_NC);
  for (int k = 0; k < depth; k++) {
    wt_unpack(unpacked, from.type, from.data, from.start + k * from.row_stride, columns);
    float *to = panels + k * WT_NR;
    for (int column = 0; column < columns; column += WT_NR, to += panel_stride) {
      store(to, load(unpacked + column));
      store(to + LANES, load(unpacked + column + LANES));
    }
  }
}

void wt_gemm_pack_narrow(float *panels, int panel_stride, wt_matrix right, int depth, int columns) {
  if (right.column_stride == 1) {
    pack_rows(panels, panel_stride, right, depth, columns);
    return;
  }
  for (int column = 0; column < columns; column += WT_NR, panels += panel_stride) {
    pack_columns(panels, wt_matrix_from(right, 0, column), depth, wt_min(WT_NR, columns - column));
  }
}
