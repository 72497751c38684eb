// The kernels that work along runs of floats, at every length around one, two and four vectors.
#include "kernels_simd/norm.h"
#include "kernels_simd/update.h"
#include "kernels_simd/vector.h"
#include "kernels_simd/weight_types.h"
#include "tests/c/support/check.h"
#include "tests/c/support/reference.h"

enum {
  LONGEST_RUN = 17,
  ROWS = 3,
  COLUMN_ROWS = 9, // more than one band
};

// For results that are a few roundings away from inputs near 1.
static bool is_near(double actual, double expected) {
  return is_close(actual, expected, 2e-6 * fmax(1, fabs(expected)));
}

static float *copy_floats(const float *values, int count) {
  return copy_of(values, count * sizeof(float));
}

static void check_unary(wt_unary_kind kind, int count, double reach) {
  begin_case("unary kind %d on %d values within %g", kind, count, reach);
  const wt_unary function = {kind, 0.7F, -0.3F};
  const float *in = random_floats(count, kind == WT_LOG || kind == WT_SQRT ? reach / 100 : -reach, reach);
  const float *d_out = random_floats(count, -1, 1);
  float *out = copy_floats(in, count);
  float *d_in = copy_floats(d_out, count);
  wt_unary_forward(out, out, function, count);
  wt_unary_backward(d_in, d_in, wt_unary_derives_from_output(kind) ? out : in, function, count);
  for (int i = 0; i < count; i++) {
    begin_part("x = %.9g", in[i]);
    const double step = 1e-7 * fmin(reach, 1);
    const double rise = reference_unary(function, in[i] + step) - reference_unary(function, in[i] - step);
    CHECK(is_near(out[i], reference_unary(function, in[i])));
    CHECK(is_near(d_in[i], d_out[i] * rise / (2 * step)));
  }
}

// A NaN that an activation hid would train on as if nothing had happened.
static void check_unary_extremes(wt_unary_kind kind) {
  begin_case("unary kind %d at the extremes", kind);
  const wt_unary function = {kind, 0.7F, -0.3F};
  const float in[] = {NAN, 0, -1e-20F, 88.7F, -88.7F, 200, -200, 1e15F, -1e15F};
  float out[9];
  float d_in[9];
  wt_unary_forward(out, in, function, 9);
  wt_unary_backward(d_in, (float[]){1, 1, 1, 1, 1, 1, 1, 1, 1}, wt_unary_derives_from_output(kind) ? out : in, function,
                    9);
  CHECK(isnan(out[0]));
  float *any_nan = poisoned_floats(1); // with every bit set
  wt_unary_forward(any_nan, any_nan, function, 1);
  CHECK(isnan(*any_nan));
  for (int i = 1; i < 9; i++) {
    begin_part("x = %g", in[i]);
    const double expected = reference_unary(function, in[i]);
    if (fabs(expected) < 3.4e38) {
      CHECK(is_near(out[i], expected) && (isfinite(d_in[i]) || kind == WT_SQRT));
    } else {
      CHECK(!isfinite(out[i]));
    }
  }
}

static void check_binary(wt_binary_kind kind, int count, int a_step, int b_step) {
  begin_case("binary kind %d on %d values, steps %d and %d", kind, count, a_step, b_step);
  const wt_operand a = {random_floats(a_step ? count : 1, -2, 2), a_step};
  const wt_operand b = {random_floats(b_step ? count : 1, 0.2, 1), b_step};
  const float *d_out = random_floats(count, -1, 1);
  float *out = poisoned_floats(count);
  float *d_a = poisoned_floats(count);
  float *d_b = poisoned_floats(count);
  wt_binary_forward(out, a, b, kind, count);
  wt_binary_backward(d_a, d_out, a, b, kind, false, count);
  wt_binary_backward(d_b, d_out, a, b, kind, true, count);
  for (int i = 0; i < count; i++) {
    const double x = a.data[i * a_step];
    const double y = b.data[i * b_step];
    const double step = 1e-7;
    const double factor = d_out[i] / (2 * step);
    CHECK(is_near(out[i], reference_binary(kind, x, y)));
    CHECK(is_near(d_a[i], factor * (reference_binary(kind, x + step, y) - reference_binary(kind, x - step, y))));
    CHECK(is_near(d_b[i], factor * (reference_binary(kind, x, y + step) - reference_binary(kind, x, y - step))));
  }
}

static void check_sums_and_copies(int count) {
  begin_case("sums and copies of %d", count);
  const float *a = random_floats(count, -1, 1);
  const float *b = random_floats(count, -1, 1);
  float *scaled = poisoned_floats(count);
  float *added = copy_floats(b, count);
  float *spread = poisoned_floats(3 * count - 2);
  float *gathered = poisoned_floats(count);
  float *widened = poisoned_floats(count);
  uint16_t *halves = zeroed(count * sizeof(uint16_t));
  for (int i = 0; i < count; i++) {
    halves[i] = 0x4300 + i; // 128 + i
  }
  wt_scale(scaled, a, 3, count);
  wt_add_scaled(added, a, -2, count);
  wt_copy_strided(spread, 3, a, 1, count);
  wt_copy_strided(gathered, 1, spread, 3, count);
  CHECK(same_bits(gathered, a, count * sizeof(float)) && (count == 1 || isnan(spread[1])));
  wt_copy_strided(gathered, 1, b, 1, count);
  CHECK(same_bits(gathered, b, count * sizeof(float)));
  wt_unpack(widened, wt_weight_type_of(WT_BFLOAT16), halves, 0, count);

  double sum = 0;
  double dot = 0;
  for (int i = 0; i < count; i++) {
    sum += a[i];
    dot += (double)a[i] * b[i];
    CHECK(widened[i] == 128.0F + i);
    CHECK(is_near(scaled[i], 3.0 * a[i]) && is_near(added[i], b[i] - 2.0 * a[i]));
  }
  CHECK(is_near(wt_sum(a, count), sum) && is_near(wt_dot(a, b, count), dot));
}

static void check_argmax(int count) {
  begin_case("argmax of %d, with the first of the largest at each place", count);
  float *values = random_floats(count, -3, -2);
  for (int place = count - 1; place >= 0; place--) {
    values[place] = -1;
    CHECK(wt_argmax(values, count) == place);
  }
}

static void check_rows(int width) {
  begin_case("rows of %d", width);
  const int stride = width + 1;
  const float *values = random_floats(width, -1, 1);
  float *rows = poisoned_floats(ROWS * stride - 1);
  float *sums = copy_floats(values, width);
  wt_fill_rows(rows, ROWS, stride, NULL, width);
  wt_fill_rows(rows, ROWS - 1, stride, values, width);
  wt_add_to_rows(rows, ROWS, stride, values, width);
  wt_sum_rows(sums, rows, ROWS, stride, width);
  for (int i = 0; i < width; i++) {
    CHECK(is_near(sums[i], 2.0 * ROWS * values[i]));
  }
  CHECK(isnan(rows[width]));

  const float *factors = random_floats(ROWS * stride - 1, -1, 1);
  float *products = copy_floats(values, width);
  wt_sum_row_products(products, rows, factors, ROWS, stride, width);
  for (int i = 0; i < width; i++) {
    double expected = values[i];
    for (int at = i; at < ROWS * stride; at += stride) {
      expected += (double)rows[at] * factors[at];
    }
    CHECK(is_near(products[i], expected));
  }
}

static void check_softmax(int count, double centre) {
  begin_case("softmax of %d around %g", count, centre);
  float *in = random_floats(count, centre - 3, centre + 3);
  in[0] = count > 2 ? -INFINITY : in[0]; // as a mask leaves it
  const float *d_out = random_floats(count, -1, 1);
  float *out = poisoned_floats(count);
  float *d_in = copy_floats(d_out, count);
  const wt_softmax_scale scale = wt_softmax_measure(in, count);
  wt_softmax_apply(out, in, scale, 1, count);
  wt_softmax_backward(d_in, d_in, out, count);
  double sum = 0;
  double pull = 0;
  for (int i = 0; i < count; i++) {
    sum += exp(in[i] - centre);
    pull += exp(in[i] - centre) * d_out[i];
  }
  CHECK(is_near(scale.largest - centre + scale.log_sum, log(sum)));
  for (int i = 0; i < count; i++) {
    const double share = exp(in[i] - centre) / sum;
    CHECK(is_near(out[i], share) && is_near(d_in[i], share * (d_out[i] - pull / sum)));
  }
  in[count - 1] = NAN;
  CHECK(isnan(wt_softmax_measure(in, count).log_sum));
}

static void check_column_norm(int channels) {
  begin_case("batch norm kernels on %d channels", channels);
  const float *in = random_floats(COLUMN_ROWS * channels, -1, 1);
  const float *d_out = random_floats(COLUMN_ROWS * channels, -1, 1);
  const float *slopes = random_floats(channels, -1, 1);
  const float *offsets = random_floats(channels, -1, 1);
  float *means = poisoned_floats(channels);
  float *squares = poisoned_floats(channels);
  float *sums = poisoned_floats(channels);
  float *products = poisoned_floats(channels);
  float *out = copy_floats(in, COLUMN_ROWS * channels);
  float *d_in = copy_floats(d_out, COLUMN_ROWS * channels);
  const wt_column_map map = {means, random_floats(channels, -1, 1), random_floats(channels, -1, 1), channels % 3};
  wt_column_statistics(means, squares, in, COLUMN_ROWS, channels);
  wt_column_gradient_sums(sums, products, d_out, in, map, COLUMN_ROWS, channels);
  wt_column_apply(out, out, map, COLUMN_ROWS, channels);
  wt_column_backward(d_in, d_in, in, map, slopes, offsets, COLUMN_ROWS, channels);
  for (int c = 0; c < channels; c++) {
    double expected[4] = {0};
    for (int i = c; i < COLUMN_ROWS * channels; i += channels) {
      const double centred = (double)in[i] - means[c];
      const double mapped = centred * map.scale[c] + map.shift[c];
      const double gate = fmin(fmax(mapped / 6 + 0.5, 0), 1);
      const double outs[] = {mapped, fmax(mapped, 0), mapped * gate};
      const double slopes_out[] = {1, mapped > 0, gate + (fabs(mapped) < 3 ? mapped / 6 : 0)};
      const double passed = d_out[i] * slopes_out[map.ending];
      CHECK(is_near(out[i], outs[map.ending]));
      CHECK(is_near(d_in[i], passed * map.scale[c] + centred * slopes[c] + offsets[c]));
      expected[0] += in[i];
      expected[1] += centred * centred;
      expected[2] += passed;
      expected[3] += passed * centred;
    }
    CHECK(is_near(means[c], expected[0] / COLUMN_ROWS) && is_near(squares[c], expected[1]));
    CHECK(is_near(sums[c], expected[2]) && is_near(products[c], expected[3]));
  }
}

// The first rows give a guess at the mean. Here they lie far from the rest, and all lie far from zero.
static void check_misleading_rows(int odd_rows) {
  begin_case("statistics when the first %d rows stand out", odd_rows);
  const int rows = 2048;
  float *in = random_floats(rows * 4, 1000, 1001);
  for (int i = 0; i < odd_rows * 4; i++) {
    in[i] += 100;
  }
  float means[4];
  float squares[4];
  wt_column_statistics(means, squares, in, rows, 4);
  for (int c = 0; c < 4; c++) {
    double mean = 0;
    double expected = 0;
    for (int row = 0; row < rows; row++) {
      mean += in[row * 4 + c] / (double)rows;
    }
    for (int row = 0; row < rows; row++) {
      expected += (in[row * 4 + c] - mean) * (in[row * 4 + c] - mean);
    }
    CHECK(fabs(means[c] / mean - 1) < 1e-6 && fabs(squares[c] / expected - 1) < 3e-5);
  }
}

static void check_row_norm(int width, bool centred) {
  begin_case("row norm kernels on %d, centred %d", width, centred);
  const float *in = random_floats(width, -1, 3);
  const float *d_out = random_floats(width, -1, 1);
  const float *weight = random_floats(width, -1, 1);
  const float *bias = random_floats(width, -1, 1);
  float *out = copy_floats(in, width);
  float *d_in = copy_floats(d_out, width);
  float *d_weight = copy_floats(bias, width);
  const wt_row_statistics statistics =
      wt_row_norm_forward(out, out, weight, centred ? bias : NULL, 0.25F, centred, width);
  wt_row_norm_backward(d_in, d_in, in, weight, statistics, centred, width);
  wt_row_norm_weight_gradient(d_weight, d_out, in, statistics, width);

  double mean = 0;
  double mean_gradient = 0;
  for (int i = 0; centred && i < width; i++) {
    mean += (double)in[i] / width;
    mean_gradient += (double)d_out[i] * weight[i] / width;
  }
  double variance = 0.25;
  double covariance = 0;
  for (int i = 0; i < width; i++) {
    variance += (in[i] - mean) * (in[i] - mean) / width;
    covariance += (in[i] - mean) * d_out[i] * weight[i] / width;
  }
  for (int i = 0; i < width; i++) {
    const double normalized = (in[i] - mean) / sqrt(variance);
    const double direct = (double)d_out[i] * weight[i] - mean_gradient - (in[i] - mean) * covariance / variance;
    CHECK(is_near(out[i], normalized * weight[i] + (centred ? bias[i] : 0)));
    CHECK(is_near(d_in[i], direct / sqrt(variance)) && is_near(d_weight[i], bias[i] + d_out[i] * normalized));
  }
}

static void check_updates(int count) {
  begin_case("updates of %d", count);
  const float *weights = random_floats(count, -1, 1);
  const float *gradient = random_floats(count, -1, 1);
  const float *context = random_floats(count, 0.1, 1);
  float *after[6];
  for (int i = 0; i < 6; i++) {
    after[i] = copy_floats(i < 3 ? weights : context, count);
  }
  wt_sgd_update(after[0], NULL, gradient, (wt_sgd_step){0.5F, 0.25F, 2}, count);
  wt_sgd_update(after[1], after[3], gradient, (wt_sgd_step){0.5F, 0.25F, 2, 0.75F, true}, count);
  wt_adam_update(after[2], after[4], after[5], gradient, (wt_adam_step){0.5F, 0.25F, 0.75F, 0.25F, 0.125F, 2, 3, 0.5F},
                 count);
  for (int i = 0; i < count; i++) {
    const double slope = 0.5 * gradient[i] + 0.25 * weights[i];
    const double speed = 0.75 * context[i] + slope;
    const double mean = 0.75 * context[i] + 0.25 * slope;
    const double variance = 0.875 * context[i] + 0.125 * slope * slope;
    CHECK(is_near(after[0][i], weights[i] - 2 * slope));
    CHECK(is_near(after[1][i], weights[i] - 2 * (slope + 0.75 * speed)) && is_near(after[3][i], speed));
    CHECK(is_near(after[2][i], 0.75 * weights[i] - 2 * mean / (3 * sqrt(variance) + 0.5)));
    CHECK(is_near(after[4][i], mean) && is_near(after[5][i], variance));
  }
}

// Long runs of zeros are skipped. One value among them has a gradient, a mean or a variance.
static void check_untouched_weights(int which, float weight_decay) {
  begin_case("Adam on zeros but for one in input %d, with a decay of %g", which, weight_decay);
  const int count = 700;
  const float *before = random_floats(count, 0.5, 1);
  float *weights = copy_floats(before, count);
  float *inputs[] = {zeroed(count * sizeof(float)), zeroed(count * sizeof(float)), zeroed(count * sizeof(float))};
  const int touched = random_below(count);
  inputs[which][touched] = 1;
  wt_adam_update(weights, inputs[0], inputs[1], inputs[2], (wt_adam_step){1, weight_decay, 0.75F, 0.25F, 0.5F, 2, 1, 1},
                 count);
  for (int i = 0; i < count; i++) {
    const int lone = i == touched ? which : -1;
    const double slope = (lone == 2) + (double)weight_decay * before[i];
    const double mean = 0.75 * (lone == 0) + 0.25 * slope;
    const double variance = 0.5 * (lone == 1) + 0.5 * slope * slope;
    CHECK(is_near(inputs[0][i], mean) && is_near(inputs[1][i], variance));
    CHECK(is_near(weights[i], 0.75 * before[i] - 2 * mean / (sqrt(variance) + 1)));
  }
}

// Arithmetic on subnormals is many times slower, and wasm has no mode that flushes them.
static void check_decayed_moments(int count) {
  begin_case("%d decayed moments become zeros", count);
  const float *gradient = zeroed(count * sizeof(float));
  float *weights = random_floats(count, -1, 1);
  float *velocity = random_floats(count, -2e-38, 2e-38);
  float *means = copy_floats(velocity, count);
  float *variances = random_floats(count, 0, 2e-38);
  wt_sgd_update(weights, velocity, gradient, (wt_sgd_step){1, 0, 1, 0.5F}, count);
  wt_adam_update(weights, means, variances, gradient, (wt_adam_step){1, 0, 1, 0.5F, 0.5F, 1, 1, 1}, count);
  for (int i = 0; i < count; i++) {
    CHECK(velocity[i] == 0 && means[i] == 0 && variances[i] == 0);
  }
}

// A change to this hash would change every seeded run.
static bool is_dropped(uint64_t key, uint32_t index, double rate) {
  uint32_t bits = index + (uint32_t)key;
  bits = ((bits ^ (bits >> 16)) * 0x7FEB352DU) ^ (uint32_t)(key >> 32);
  bits = (bits ^ (bits >> 15)) * 0x846CA68BU;
  return (bits ^ (bits >> 16)) < rate * 0x1p32;
}

static void check_dropout(int count) {
  begin_case("dropout of %d", count);
  const uint64_t key = 0x123456789ABCDEF;
  const int first = random_below(1 << 30);
  const float *in = random_floats(count, 1, 2);
  float *out = copy_floats(in, count);
  wt_dropout(out, out, 0.375F, key, first, count);
  for (int i = 0; i < count; i++) {
    CHECK(is_near(out[i], is_dropped(key, first + i, 0.375) ? 0 : in[i] / 0.625));
  }
}

static void test_dropout_shares(void) {
  begin_case("dropout keeps its share, and keys are independent");
  enum {
    COUNT = 40000
  };
  const float *in = random_floats(COUNT, 1, 2);
  float *whole = poisoned_floats(COUNT);
  float *other = poisoned_floats(COUNT);
  wt_dropout(whole, in, 0.25F, 0x123456789ABCDEF, 0, COUNT);
  wt_dropout(other, in, 0.25F, 0xFEDCBA987654321, 0, COUNT);
  double dropped = 0;
  double in_both = 0;
  for (int i = 0; i < COUNT; i++) {
    dropped += whole[i] == 0;
    in_both += whole[i] == 0 && other[i] == 0;
  }
  // Four standard deviations.
  CHECK(is_close(dropped / COUNT, 0.25, 0.009) && is_close(in_both / COUNT, 0.0625, 0.005));
}

int main(void) {
  for (wt_unary_kind kind = 0; kind <= WT_HUBER; kind++) {
    for (int count = 1; count <= LONGEST_RUN; count++) {
      check_unary(kind, count, 8);
    }
    check_unary(kind, 2000, 0.5);
    check_unary(kind, 2000, 8);
    check_unary(kind, 2000, 80);
    check_unary_extremes(kind);
  }
  for (int count = 1; count <= LONGEST_RUN; count++) {
    for (int variant = 0; variant < 4 * (WT_LOGIT_MATCH + 1); variant++) {
      check_binary(variant / 4, count, variant % 2, variant / 2 % 2);
    }
    check_sums_and_copies(count);
    check_rows(count);
    check_softmax(count, 1000);
    check_softmax(count, -1000);
    check_column_norm(count);
    check_row_norm(count, false);
    check_row_norm(count, true);
    check_argmax(count);
    check_updates(count);
    check_decayed_moments(count);
    check_dropout(count);
  }
  for (int i = 0; i < 30; i++) {
    check_untouched_weights(i % 3, i % 2 ? 0.25F : 0);
  }
  check_misleading_rows(1);
  check_misleading_rows(256);
  test_dropout_shares();
}
