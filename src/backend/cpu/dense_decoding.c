#include "backend/cpu/dense_decoding.h"

#include "kernels_simd/vector.h"
#include "runtime/pool.h"

enum {
  TILE_WEIGHTS = 4 << 20, // about a millisecond of them
  FEWEST_UNITS = 64,      // each tile rounds the row for itself
  SHARED_TILES = 8,
};

_Static_assert(WT_LONGEST_DOT <= WT_SCRATCH_FLOATS, "scratch is too small");

static int units_per_tile(const wt_product *product) {
  const wt_gemm_size size = product->size;
  const int shared = product->is_alone ? size.columns : wt_max(size.columns / SHARED_TILES, FEWEST_UNITS);
  return wt_even_piece(size.columns, wt_min(shared, TILE_WEIGHTS / size.depth), WT_GROUP);
}

int wt_decoding_tiles(const wt_product *product) {
  return wt_divide_up(product->size.columns, units_per_tile(product));
}

void wt_decoding_run(const wt_product *product, int tile, float *scratch) {
  const wt_range units = wt_piece(tile, units_per_tile(product), product->size.columns);
  const wt_matrix weights = wt_matrix_from(product->right, 0, units.first);
  const wt_weight_type *type = weights.type;
  const int depth = product->size.depth;
  const float *row = product->left.data;
  float *out = product->out + units.first;
  if (weights.row_stride == 1) {
    const char *blocks = (const char *)weights.data + (size_t)weights.start / type->block_length * type->block_bytes;
    type->dot(&(wt_dots){out, row, blocks, units.count, depth, scratch});
  } else {
    wt_fill_rows(out, 1, 0, NULL, units.count);
    for (int k = 0; k < depth; k++) {
      wt_add_unpacked(out, type, weights.data, weights.start + k * weights.row_stride, row[k], units.count);
    }
  }
  wt_epilogue_apply(&product->epilogue, out, 1, product->size.columns, units);
}
