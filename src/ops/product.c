#include "ops/product.h"

#include "kernels_simd/vector.h"

enum {
  AMPLE_ROWS = 96,       // with this many rows to share it, packing the right side costs a few percent
  FEW_ROWS_WIDEST = 512, // a product that is bound by memory wants long runs of it, and still a tile for each thread
};

typedef struct {
  int rows;
  int columns;
  int down;
  int across;
} grid;

int wt_even_piece(int total, int most, int unit) {
  return wt_round_up(wt_divide_up(total, wt_divide_up(total, wt_max(most, 1))), unit);
}

// A tile covers the whole depth, so the deeper the product, the smaller its patch of the output.
static grid grid_of(wt_gemm_size size) {
  const int area = wt_min(WT_TILE_PRODUCTS / size.depth, 4 * WT_TILE_ELEMENTS);
  if (size.rows <= WT_FEW_ROWS) {
    const int columns = wt_even_piece(size.columns, wt_min(area / AMPLE_ROWS, FEW_ROWS_WIDEST), WT_NR);
    return (grid){size.rows, columns, 1, wt_divide_up(size.columns, columns)};
  }
  const int widest = wt_clamp(area / wt_min(size.rows, AMPLE_ROWS), 4 * WT_NR, WT_NC);
  const int columns = wt_even_piece(size.columns, widest, WT_NR);
  const int rows = wt_even_piece(size.rows, wt_max(area / columns, 2 * WT_MR), WT_MR);
  return (grid){rows, columns, wt_divide_up(size.rows, rows), wt_divide_up(size.columns, columns)};
}

int wt_product_tiles(const wt_product *product) {
  const grid tiles = grid_of(product->size);
  return product->out ? product->stack * tiles.down * tiles.across : 0;
}

static wt_matrix in_stack(wt_matrix matrix, int index, int elements) {
  matrix.data = (const float *)matrix.data + index * elements;
  return matrix;
}

void wt_product_run(const wt_product *product, int tile, float *scratch) {
  const wt_gemm_size size = product->size;
  const grid tiles = grid_of(size);
  const wt_range columns = wt_piece(tile % tiles.across, tiles.columns, size.columns);
  const wt_range rows = wt_piece(tile / tiles.across % tiles.down, tiles.rows, size.rows);
  const int index = tile / tiles.across / tiles.down;

  const wt_matrix left = wt_matrix_from(in_stack(product->left, index, size.rows * size.depth), rows.first, 0);
  const wt_matrix right = wt_matrix_from(in_stack(product->right, index, size.depth * size.columns), 0, columns.first);
  float *out = product->out + (index * size.rows + rows.first) * size.columns + columns.first;
  wt_gemm(out, size.columns, left, right, (wt_gemm_size){rows.count, columns.count, size.depth}, product->accumulate,
          scratch);
  if (product->bias) {
    wt_add_to_rows(out, rows.count, size.columns, product->bias + columns.first, columns.count);
  }
}

void wt_product_run_either(const wt_product *first, const wt_product *second, int tile, float *scratch) {
  const int first_tiles = wt_product_tiles(first);
  if (tile < first_tiles) {
    wt_product_run(first, tile, scratch);
  } else {
    wt_product_run(second, tile - first_tiles, scratch);
  }
}

// d_left = d_out * right^T
wt_product wt_product_left_gradient(const wt_product *forward, const float *d_out, float *d_left) {
  const wt_gemm_size size = forward->size;
  return (wt_product){
      .out = d_left,
      .left = wt_row_major(d_out, size.columns),
      .right = wt_transposed(forward->right),
      .size = {size.rows, size.depth, size.columns},
      .stack = forward->stack,
  };
}

// d_right = left^T * d_out
wt_product wt_product_right_gradient(const wt_product *forward, const float *d_out, float *d_right) {
  const wt_gemm_size size = forward->size;
  return (wt_product){
      .out = d_right,
      .left = wt_transposed(forward->left),
      .right = wt_row_major(d_out, size.columns),
      .size = {size.depth, size.columns, size.rows},
      .stack = forward->stack,
  };
}
