// The matrix product, just under, at and over each of its tiles and blocks, in every layout.
#include "kernels_simd/gemm.h"
#include "tests/c/support/check.h"

#include <string.h>

typedef enum {
  ROW_MAJOR,
  COLUMN_MAJOR,
  SCATTERED, // neither way is contiguous, as with one tap of a convolution's weight
  LAYOUTS
} layout;

// Values are small whole numbers, which bfloat16 holds and float32 sums exactly: any difference is a mistake.
// What lies between them is NaN, and the buffer ends with the last of them.
static wt_matrix random_matrix(int rows, int columns, layout kind, bool is_bfloat16, int *values) {
  const int row_strides[] = {columns + 1, 1, 2};
  const int column_strides[] = {1, rows + 1, 2 * rows + 1};
  wt_matrix matrix = {NULL, row_strides[kind], column_strides[kind],
                      is_bfloat16 ? wt_weight_type_of(WT_BFLOAT16) : NULL};
  const size_t size = is_bfloat16 ? 2 : 4;
  const size_t bytes = ((rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1) * size;
  char *data = memset(zeroed(bytes), 0xFF, bytes);
  for (int i = 0; i < rows * columns; i++) {
    values[i] = random_below(41) - 20;
    const float value = (float)values[i];
    const int offset = i / columns * matrix.row_stride + i % columns * matrix.column_stride;
    memcpy(data + offset * size, (const char *)&value + 4 - size, size);
  }
  matrix.data = data;
  return matrix;
}

static void check_product(wt_gemm_size size, int variant) {
  const layout left_layout = variant % LAYOUTS;
  const layout right_layout = variant / LAYOUTS % LAYOUTS;
  const bool is_bfloat16 = variant / (LAYOUTS * LAYOUTS) % 2 && right_layout != SCATTERED;
  const bool accumulate = variant / (LAYOUTS * LAYOUTS * 2) % 2;
  begin_case("%d x %d x %d, layouts %d and %d, bfloat16 %d, accumulate %d, tile of %d rows, ARM %d", size.rows,
             size.columns, size.depth, left_layout, right_layout, is_bfloat16, accumulate, WT_MR, wt_gemm_suits_arm);
  int *a = zeroed(size.rows * size.depth * sizeof(int));
  int *b = zeroed(size.depth * size.columns * sizeof(int));
  const wt_matrix left = random_matrix(size.rows, size.depth, left_layout, false, a);
  const wt_matrix right = random_matrix(size.depth, size.columns, right_layout, is_bfloat16, b);

  const int stride = size.columns + 1;
  const int count = size.rows * stride - 1;
  float *out = poisoned_floats(count);
  for (int i = 0; i < count; i++) {
    out[i] = accumulate || i % stride == size.columns ? (float)i : NAN;
  }
  wt_gemm(out, stride, left, right, size, accumulate, poisoned_floats(WT_PACKED_FLOATS));

  for (int i = 0; i < count; i++) {
    const bool is_gap = i % stride == size.columns;
    int expected = accumulate || is_gap ? i : 0;
    for (int k = 0; !is_gap && k < size.depth; k++) {
      expected += a[i / stride * size.depth + k] * b[k * size.columns + i % stride];
    }
    CHECK(is_close(out[i], expected, 0));
  }
}

static void test_cuts_give_the_same_bits(void) {
  begin_case("a product cut into pieces has the bits of the whole");
  enum {
    ROWS = 2 * WT_MR + 1,
    COLUMNS = 2 * WT_NR + 3,
    DEPTH = WT_KC + 13
  };
  const wt_matrix left = wt_row_major(random_floats(ROWS * DEPTH, -1, 1), DEPTH);
  const wt_matrix right = wt_row_major(random_floats(DEPTH * COLUMNS, -1, 1), COLUMNS);
  float *whole = poisoned_floats(ROWS * COLUMNS);
  wt_gemm(whole, COLUMNS, left, right, (wt_gemm_size){ROWS, COLUMNS, DEPTH}, false, poisoned_floats(WT_PACKED_FLOATS));

  float *pieces = poisoned_floats(ROWS * COLUMNS);
  float *panels = poisoned_floats(3 * DEPTH * WT_NR);
  wt_gemm_pack(panels, DEPTH * WT_NR, right, DEPTH, COLUMNS);
  for (int i = 0; i < ROWS * DEPTH; i += 43) {
    const int row = i / DEPTH;
    const int k = i % DEPTH;
    wt_gemm_packed(pieces + row * COLUMNS, COLUMNS, wt_matrix_from(left, row, k), panels + k * WT_NR, DEPTH * WT_NR,
                   (wt_gemm_size){1, COLUMNS, 43}, k > 0);
  }
  _Static_assert(DEPTH % 43 == 0, "the pieces must fill a row");
  CHECK(same_bits(whole, pieces, ROWS * COLUMNS * sizeof(float)));
}

static void test_sizes_and_layouts(void) {
  enum {
    VARIANTS = LAYOUTS * LAYOUTS * 2 * 2
  };
  static const int COLUMNS[] = {1, 3, 4, 5, WT_NR - 1, WT_NR, WT_NR + 1, 2 * WT_NR + 1};
  static const int DEPTHS[] = {1, 3, 4, 5, 9};
  static const wt_gemm_size BLOCKS[] = {
      {WT_MR + 1, WT_NR + 1, WT_KC - 1},
      {WT_MR + 1, WT_NR + 1, WT_KC},
      {WT_MR + 1, WT_NR + 1, WT_KC + 1},
      {WT_MR, WT_NR, 2 * WT_KC},
      {WT_MR, WT_NR, 2 * WT_KC + 1},
      {WT_MR + 1, WT_NC - 1, 5},
      {WT_MR + 1, WT_NC, 5},
      {WT_MR + 1, WT_NC + 1, 5},
      {1, WT_NC, WT_KC},
      {2, 2 * WT_NC + 1, WT_KC + 1},
  };
  for (int variant = 0; variant < VARIANTS; variant++) {
    for (int rows = 1; rows <= 2 * WT_TALL_STRIP + 1; rows++) {
      for (int i = 0; i < 8 * 5; i++) {
        check_product((wt_gemm_size){rows, COLUMNS[i / 5], DEPTHS[i % 5]}, variant);
      }
    }
    for (size_t i = 0; i < sizeof BLOCKS / sizeof BLOCKS[0]; i++) {
      check_product(BLOCKS[i], variant);
    }
  }
}

static void test_processors_give_the_same_bits(void) {
  begin_case("ARM's kernels give the bits of x86's");
  const wt_gemm_size size = {3 * WT_TALL_STRIP + 1, 2 * WT_NR + 3, WT_KC + 13};
  const wt_matrix left = wt_row_major(random_floats(size.rows * size.depth, -1, 1), size.depth);
  const wt_matrix right = wt_row_major(random_floats(size.depth * size.columns, -1, 1), size.columns);
  float *outs[2];
  for (int i = 0; i < 2; i++) {
    wt_gemm_suits_arm = i;
    outs[i] = poisoned_floats(size.rows * size.columns);
    wt_gemm(outs[i], size.columns, left, right, size, false, poisoned_floats(WT_PACKED_FLOATS));
  }
  CHECK(same_bits(outs[0], outs[1], size.rows * size.columns * sizeof(float)));
}

int main(void) {
  for (int is_arm = 0; is_arm < 2; is_arm++) {
    wt_gemm_suits_arm = is_arm;
    test_sizes_and_layouts();
    test_cuts_give_the_same_bits();
  }
  test_processors_give_the_same_bits();
}
