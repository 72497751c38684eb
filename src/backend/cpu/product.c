#include "backend/cpu/product.h"

enum {
  AMPLE_ROWS = 96,         // with this many rows to share it, packing the right side costs a few percent
  AMPLE_NARROW_ROWS = 128, // unpacking adds to that
  FEW_ROWS_WIDEST = 512,   // a product that is bound by memory wants long runs of it, and still a tile for each thread
  AMPLE_TILES = 16,        // so many keep threads busy to the end
};

int wt_even_piece(int total, int most, int unit) {
  return wt_round_up(wt_divide_up(total, wt_divide_up(total, wt_max(most, 1))), unit);
}

static wt_grid cut(wt_gemm_size size, int rows, int columns) {
  return (wt_grid){size, rows, columns, wt_divide_up(size.rows, rows) * wt_divide_up(size.columns, columns)};
}

// The deeper a product, the smaller a tile's patch of the output.
static int largest_area(wt_gemm_size size) {
  return wt_min(WT_TILE_PRODUCTS / size.depth, 4 * WT_TILE_ELEMENTS);
}

static wt_grid grid_within(wt_gemm_size size, int area, int row_unit, int column_unit, int ample_rows, int widest) {
  const int most_columns = wt_clamp(area / wt_min(size.rows, ample_rows), 4 * WT_NR, widest);
  const int columns = wt_even_piece(size.columns, most_columns - most_columns % column_unit, column_unit);
  return cut(size, wt_even_piece(size.rows, wt_max(area / columns, 2 * WT_MR), row_unit), columns);
}

static int shared_area(wt_gemm_size size, int ample_rows) {
  return wt_min(largest_area(size), wt_max(size.rows / AMPLE_TILES * size.columns, ample_rows * WT_NC));
}

wt_grid wt_grid_of(wt_gemm_size size, int row_unit, int ample_rows, int widest) {
  return grid_within(size, shared_area(size, ample_rows), row_unit, WT_NR, ample_rows, widest);
}

wt_area wt_grid_tile(const wt_grid *grid, int tile) {
  const int down = wt_divide_up(grid->size.rows, grid->rows);
  return (wt_area){wt_piece(tile % down, grid->rows, grid->size.rows),
                   wt_piece(tile / down, grid->columns, grid->size.columns)};
}

static wt_grid grid_of(const wt_product *product) {
  const wt_gemm_size size = product->size;
  const bool is_narrow = product->right.type != NULL;
  if (size.rows > WT_FEW_ROWS || is_narrow) {
    const int area = product->is_alone ? largest_area(size) : shared_area(size, AMPLE_ROWS);
    return grid_within(size, area, WT_MR, is_narrow ? WT_GROUP : WT_NR, is_narrow ? AMPLE_NARROW_ROWS : AMPLE_ROWS,
                       WT_NC);
  }
  const int widest = wt_min(largest_area(size) / AMPLE_ROWS, FEW_ROWS_WIDEST);
  return cut(size, size.rows, wt_even_piece(size.columns, widest, WT_NR));
}

int wt_product_tiles(const wt_product *product) {
  return product->out ? product->stack * grid_of(product).count : 0;
}

static wt_matrix in_stack(wt_matrix matrix, int index, int elements) {
  matrix.data = (const float *)matrix.data + index * elements;
  return matrix;
}

void wt_product_run(const wt_product *product, int tile, float *scratch) {
  const wt_gemm_size size = product->size;
  const wt_grid tiles = grid_of(product);
  const wt_area area = wt_grid_tile(&tiles, tile % tiles.count);
  const wt_range rows = area.rows;
  const wt_range columns = area.columns;
  const int index = tile / tiles.count;

  const wt_matrix left = wt_matrix_from(in_stack(product->left, index, size.rows * size.depth), rows.first, 0);
  const wt_matrix right = wt_matrix_from(in_stack(product->right, index, size.depth * size.columns), 0, columns.first);
  float *out = product->out + (index * size.rows + rows.first) * size.columns + columns.first;
  wt_gemm(out, size.columns, left, right, (wt_gemm_size){rows.count, columns.count, size.depth}, product->accumulate,
          scratch);
  wt_epilogue_apply(&product->epilogue, out, rows.count, size.columns, columns);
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
      .is_alone = forward->is_alone,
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
      .is_alone = forward->is_alone,
  };
}
