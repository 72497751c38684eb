// Every loop over a tile is unrolled, so that the sums stay in registers.
#include "kernels_simd/gemm_tile.h"

#include "kernels_simd/simd.h"

#include <math.h>

enum {
  VECTORS = WT_NR / LANES,
  MOST_SUMS = WT_TALL_STRIP * VECTORS,
};

bool wt_gemm_suits_arm;

// Wasm leaves the sign of a new NaN to the processor. x86 sets it, and ARM does not.
__attribute__((constructor)) static void notice_processor(void) {
  const volatile float infinity = INFINITY;
  wt_gemm_suits_arm = !signbit(infinity - infinity);
}

__attribute__((always_inline)) static inline void start_sums(f32x4 *sums, int height, const float *out, int out_stride,
                                                             bool accumulate) {
#pragma unroll
  for (int i = 0; i < height * VECTORS; i++) {
    sums[i] = splat(0);
  }
  if (accumulate) {
#pragma unroll
    for (int row = 0; row < height; row++, out += out_stride) {
#pragma unroll
      for (int i = 0; i < VECTORS; i++) {
        sums[row * VECTORS + i] = load(out + i * LANES);
      }
    }
  }
}

__attribute__((always_inline)) static inline void add_products(f32x4 *sums, wt_strip left, const float *panel,
                                                               int depth) {
  const float *end = panel + depth * WT_NR;
  do {
#pragma unroll
    for (int i = 0; i < left.height * VECTORS; i++) {
      const f32x4 factor = load_splat(left.data + i / VECTORS * left.row_stride);
      sums[i] = multiply_add(factor, load(panel + i % VECTORS * LANES), sums[i]);
    }
    left.data += left.step;
    panel += WT_NR;
  } while (panel != end);
}

__attribute__((always_inline)) static inline void store_sums(float *out, int out_stride, const f32x4 *sums,
                                                             int height) {
#pragma unroll
  for (int row = 0; row < height; row++, out += out_stride) {
#pragma unroll
    for (int i = 0; i < VECTORS; i++) {
      store(out + i * LANES, sums[row * VECTORS + i]);
    }
  }
}

// ARM has twice the registers, and multiplies by one lane of a vector for less than it loads one value into all lanes.
__attribute__((always_inline)) static inline void add_products_by_lanes(f32x4 *sums, wt_strip left, const float *panel,
                                                                        int depth) {
  for (; depth >= LANES; depth -= LANES, left.data += LANES, panel += LANES * WT_NR) {
#pragma unroll
    for (int k = 0; k < LANES; k++) {
#pragma unroll
      for (int i = 0; i < MOST_SUMS; i++) {
        const f32x4 factor = splat_lane(load(left.data + i / VECTORS * left.row_stride), k);
        sums[i] = multiply_add(factor, load(panel + k * WT_NR + i % VECTORS * LANES), sums[i]);
      }
    }
  }
  if (depth > 0) {
    add_products(sums, left, panel, depth);
  }
}

// `left` is the strip with whatever a kernel knows of it as constants.
__attribute__((always_inline)) static inline void multiply(const wt_tile_row *tiles, wt_strip left, bool by_lanes) {
  float *out = tiles->out;
  const float *panel = tiles->panels;
  int count = tiles->panel_count;
  do {
    f32x4 sums[MOST_SUMS];
    start_sums(sums, left.height, out, tiles->out_stride, tiles->accumulate);
    if (by_lanes) {
      add_products_by_lanes(sums, left, panel, tiles->depth);
    } else {
      add_products(sums, left, panel, tiles->depth);
    }
    store_sums(out, tiles->out_stride, sums, left.height);
    out += WT_NR;
    panel += tiles->panel_stride;
  } while (--count > 0);
}

// The kernels are not inlined, since V8 optimizes a function only between calls. The first two need one pointer for all
// their rows, and so the fewest instructions.
__attribute__((noinline)) static void multiply_columns(const wt_tile_row *tiles) {
  multiply(tiles, (wt_strip){tiles->left.data, WT_MR, 1, tiles->left.step}, false);
}

__attribute__((noinline)) static void multiply_usual_rows(const wt_tile_row *tiles) {
  multiply(tiles, (wt_strip){tiles->left.data, WT_MR, WT_KC, 1}, false);
}

__attribute__((noinline)) static void multiply_any_rows(const wt_tile_row *tiles) {
  multiply(tiles, (wt_strip){tiles->left.data, WT_MR, tiles->left.row_stride, 1}, false);
}

__attribute__((noinline)) static void multiply_short_strip(const wt_tile_row *tiles) {
  multiply(tiles, (wt_strip){tiles->left.data, WT_SHORT_STRIP, tiles->left.row_stride, tiles->left.step}, false);
}

__attribute__((noinline)) static void multiply_by_lanes(const wt_tile_row *tiles) {
  multiply(tiles, (wt_strip){tiles->left.data, WT_TALL_STRIP, tiles->left.row_stride, 1}, true);
}

void wt_multiply_tiles(const wt_tile_row *tiles) {
  const wt_strip *left = &tiles->left;
  if (wt_takes_lanes(left->height)) {
    multiply_by_lanes(tiles);
  } else if (WT_MR > WT_SHORT_STRIP && left->height == WT_SHORT_STRIP) {
    multiply_short_strip(tiles);
  } else if (left->row_stride == 1) {
    multiply_columns(tiles);
  } else if (left->row_stride == WT_KC) {
    multiply_usual_rows(tiles);
  } else {
    multiply_any_rows(tiles);
  }
}
