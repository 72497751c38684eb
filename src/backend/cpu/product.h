// A matrix product, or a stack of them, cut into tiles.
#pragma once

#include "backend/cpu/epilogue.h"
#include "kernels_simd/gemm.h"

typedef struct {
  float *out; // row-major, one matrix after another; NULL if the product is not wanted
  wt_matrix left;
  wt_matrix right;
  wt_epilogue epilogue;
  wt_gemm_size size;
  int stack;       // both sides hold this many whole matrices, one after another
  bool accumulate; // adds to `out`
  bool is_alone;   // one thread does it all, so its tiles may be few
} wt_product;

int wt_product_tiles(const wt_product *product);
void wt_product_run(const wt_product *product, int tile, float *scratch);
// Runs a tile of two products whose tiles are numbered one after the other.
void wt_product_run_either(const wt_product *first, const wt_product *second, int tile, float *scratch);

// Given the gradient of a product's output, the products that give the gradients of its row-major sides.
wt_product wt_product_left_gradient(const wt_product *forward, const float *d_out, float *d_left);
wt_product wt_product_right_gradient(const wt_product *forward, const float *d_out, float *d_right);

// A product's output, cut into tiles that each cover the whole depth.
typedef struct {
  wt_gemm_size size;
  int rows; // of a tile
  int columns;
  int count;
} wt_grid;

// Tiles have a multiple of `row_unit` rows. They are as wide as they can be, up to `widest`, with `ample_rows`.
wt_grid wt_grid_of(wt_gemm_size size, int row_unit, int ample_rows, int widest);
wt_area wt_grid_tile(const wt_grid *grid, int tile);

// The size of piece that cuts `total` into even pieces of about `most` at most, and is a multiple of `unit`.
int wt_even_piece(int total, int most, int unit);
