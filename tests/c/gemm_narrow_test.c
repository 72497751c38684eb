// Every narrow type: rounding to it, and multiplying by it. tests/real/gguf.test.js compares the bytes with ggml's.
#include "backend/store.h"
#include "kernels_simd/gemm.h"
#include "kernels_simd/halves.h"
#include "tests/c/support/check.h"

#include <string.h>

enum {
  ROWS = 19,
  WIDTH = 2 * WT_LONGEST_BLOCK,
  COUNT = ROWS * WIDTH,
};

// The gap between neighbouring values of a type, at most, for weights between -1 and 1.
static const double GAPS[] = {
    [WT_BFLOAT16] = 0x1p-8, [WT_FLOAT16] = 0x1p-11, [WT_Q8_0] = 1.0 / 127, [WT_Q4_0] = 1.0 / 8,  [WT_Q4_1] = 2.0 / 15,
    [WT_Q5_0] = 1.0 / 16,   [WT_Q5_1] = 2.0 / 31,   [WT_Q4_K] = 2.0 / 15,  [WT_Q5_K] = 2.0 / 31, [WT_Q6_K] = 1.0 / 32,
};

static wt_parameter *weight_of(wt_dtype dtype, const float *values) {
  wt_parameter *weight = wt_parameter_create("weight", &(wt_shape){0, 2, {ROWS, WIDTH}}, dtype, false, &last_status);
  CHECK(weight && wt_parameter_allocate(weight, wt_cpu_backend(), &last_status));
  wt_parameter_write(weight, values, &(wt_transfer){.count = COUNT});
  return weight;
}

static float *unpacked(wt_dtype dtype, const void *blocks) {
  float *values = poisoned_floats(COUNT);
  wt_unpack(values, wt_weight_type_of(dtype), blocks, 0, COUNT);
  return values;
}

// Errors that are even over a gap have a deviation of that over the root of 12.
static void test_rounding(wt_dtype dtype, double size) {
  begin_case("type %d keeps values of size %g, and zeros", dtype, size);
  float *values = random_floats(COUNT, -size, size);
  memset(values, 0, WT_LONGEST_BLOCK * sizeof(float));
  wt_parameter *weight = weight_of(dtype, values);
  const float *kept = unpacked(dtype, wt_parameter_data(weight));
  double squares = 0;
  for (int i = 0; i < COUNT; i++) {
    CHECK(is_close(kept[i], values[i], i < WT_LONGEST_BLOCK ? 0 : 1.1 * size * GAPS[dtype]));
    squares += pow(kept[i] - values[i], 2);
  }
  CHECK(sqrt(squares / COUNT) < 1.05 * size * GAPS[dtype] / sqrt(12));

  for (int round = 0; round < 20; round++) {
    const int first = random_below(COUNT - 300);
    const int count = 1 + random_below(300);
    begin_part("%d values from %d", count, first);
    float *run = poisoned_floats(count);
    wt_unpack(run, wt_weight_type_of(dtype), wt_parameter_data(weight), first, count);
    CHECK(same_bits(run, kept + first, count * sizeof(float)));
  }
  wt_parameter_destroy(weight);
}

static void test_every_float16(void) {
  begin_case("every finite float16 is widened exactly, and comes back");
  for (int bits = 0; bits <= UINT16_MAX; bits++) {
    const int exponent = bits >> 10 & 31;
    const double magnitude = exponent == 0 ? ldexp(bits & 1023, -24) : ldexp(1024 + (bits & 1023), exponent - 25);
    float value = 0;
    wt_unpack(&value, wt_weight_type_of(WT_FLOAT16), &(uint16_t){bits}, 0, 1);
    CHECK(exponent == 31 || (value == (bits >> 15 ? -magnitude : magnitude) && splat_float16(bits)[3] == value &&
                             wt_nearest_float16(value) == bits));
  }
  CHECK(wt_nearest_float16(2049) == wt_nearest_float16(2048) && wt_nearest_float16(2051) == wt_nearest_float16(2052));
  CHECK(wt_nearest_float16(-1e6F) == 0xFBFF);
}

static void check_product(wt_matrix narrow, wt_matrix floats, wt_gemm_size size) {
  begin_part("%d x %d x %d", size.rows, size.columns, size.depth);
  const wt_matrix left = wt_row_major(random_floats(size.rows * size.depth, -1, 1), size.depth);
  float *outs[] = {poisoned_floats(size.rows * size.columns), poisoned_floats(size.rows * size.columns)};
  wt_gemm(outs[0], size.columns, left, narrow, size, false, poisoned_floats(WT_PACKED_FLOATS));
  wt_gemm(outs[1], size.columns, left, floats, size, false, poisoned_floats(WT_PACKED_FLOATS));
  CHECK(same_bits(outs[0], outs[1], size.rows * size.columns * sizeof(float)));
}

static void test_products(wt_dtype dtype) {
  begin_case("a product with type %d has the bits of one with its values", dtype);
  wt_parameter *weight = weight_of(dtype, random_floats(COUNT, -1, 1));
  const wt_matrix narrow = {wt_parameter_data(weight), WIDTH, 1, wt_weight_type_of(dtype)};
  const wt_matrix floats = wt_row_major(unpacked(dtype, narrow.data), WIDTH);
  for (int skipped = 0; skipped <= 40; skipped += 20) {
    const wt_matrix part = wt_matrix_from(narrow, 1, skipped);
    const wt_matrix same = wt_matrix_from(floats, 1, skipped);
    check_product(part, same, (wt_gemm_size){1 + skipped / 4, WIDTH - skipped, ROWS - 1});
    check_product(wt_transposed(part), wt_transposed(same), (wt_gemm_size){1 + skipped / 4, ROWS - 1, WIDTH - skipped});
  }
  wt_parameter_destroy(weight);
}

static void test_dots(wt_dtype dtype) {
  begin_case("the dot kernel of type %d", dtype);
  wt_parameter *weight = weight_of(dtype, random_floats(COUNT, -1, 1));
  const float *values = unpacked(dtype, wt_parameter_data(weight));
  float *row = random_floats(WIDTH, -1, 1);
  row[70] = 40; // an outlier, as language models have
  memset(row, 0, WT_GROUP * sizeof(float));
  double expected[ROWS] = {0};
  for (int i = 0; i < COUNT; i++) {
    expected[i / WIDTH] += (double)row[i % WIDTH] * values[i];
  }
  const wt_dots dots = {poisoned_floats(ROWS), row, wt_parameter_data(weight), ROWS, WIDTH, poisoned_floats(WIDTH)};
  wt_weight_type_of(dtype)->dot(&dots);
  CHECK(all_close(dots.out, expected, ROWS, 1e-4));

  row[100] = NAN;
  wt_weight_type_of(dtype)->dot(&dots);
  CHECK(isnan(dots.out[0]));
  wt_parameter_destroy(weight);
}

// The share of a change that is still there after rounding, by least squares.
static double share_kept(wt_dtype dtype, bool dithers) {
  wt_parameter *base = weight_of(dtype, random_floats(COUNT, 0.5, 1));
  const float *before = unpacked(dtype, wt_parameter_data(base));
  float *changed = random_floats(COUNT, -GAPS[dtype] / 16, GAPS[dtype] / 16);
  for (int i = 0; i < COUNT; i++) {
    changed[i] += before[i];
  }
  wt_parameter *tuned = weight_of(WT_FLOAT32, changed);
  void *blocks = copy_of(wt_parameter_data(base), wt_parameter_bytes(base));
  wt_parameter_read(tuned, blocks, &(wt_transfer){0, COUNT, dtype, .dithers = dithers, .keeps_grids = true});
  const float *after = unpacked(dtype, blocks);
  double along = 0;
  double squares = 0;
  for (int i = 0; i < COUNT; i++) {
    along += (after[i] - before[i]) * (changed[i] - before[i]);
    squares += pow(changed[i] - before[i], 2);
  }
  wt_parameter_destroy(base);
  wt_parameter_destroy(tuned);
  return along / squares;
}

static void test_dithering(wt_dtype dtype) {
  begin_case("a small change to type %d is erased by the nearest value, and kept by dithering", dtype);
  CHECK(is_close(share_kept(dtype, false), 0, 0));
  CHECK(is_close(share_kept(dtype, true), 1, 0.2));
}

static void test_transposes(void) {
  begin_case("a weight is read and written as its transpose");
  const float *values = random_floats(COUNT, -1, 1);
  wt_parameter *weight = weight_of(WT_FLOAT32, values);
  float *turned = poisoned_floats(COUNT);
  wt_parameter_read(weight, turned, &(wt_transfer){.count = COUNT, .is_transposed = true});
  CHECK(turned[1] == values[WIDTH] && turned[ROWS] == values[1]);
  wt_parameter *other = weight_of(WT_FLOAT32, zeroed(COUNT * sizeof(float)));
  wt_parameter_write(other, turned, &(wt_transfer){0, 301, .is_transposed = true});
  wt_parameter_write(other, turned + 301, &(wt_transfer){301, COUNT - 301, .is_transposed = true});
  CHECK(same_bits(wt_parameter_data(other), values, COUNT * sizeof(float)));
  wt_parameter_destroy(weight);
  wt_parameter_destroy(other);
}

static void test_ragged_rows(void) {
  begin_case("rows are whole blocks");
  wt_parameter *weight = wt_parameter_create("w", &(wt_shape){0, 2, {8, 32}}, WT_Q4_K, false, &last_status);
  CHECK(!wt_parameter_allocate(weight, wt_cpu_backend(), &last_status) && failed_with(WT_INVALID_ARGUMENT, "type"));
  wt_parameter_destroy(weight);
}

int main(void) {
  for (wt_dtype dtype = WT_BFLOAT16; dtype <= WT_Q6_K; dtype++) {
    test_rounding(dtype, 1);
    test_rounding(dtype, 0x1p-7); // some scales are subnormal
    test_products(dtype);
    test_dots(dtype);
    test_dithering(dtype);
  }
  test_every_float16();
  test_transposes();
  test_ragged_rows();
}
