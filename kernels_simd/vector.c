#include "kernels_simd/vector.h"

#include "base/integers.h"
#include "base/status.h"
#include "kernels_simd/transcendental.h"

#include <string.h>

enum {
  STREAMS = 4, // one alone leaves most of memory's bandwidth unused
};

void wt_prefetch_runs(const void *from, int runs, int stride, int bytes) {
  for (int next = 0; runs >= STREAMS && next < runs; next += STREAMS) {
    const int first = wt_min(next, runs - STREAMS); // the last few overlap those before
    const volatile char *run = (const char *)from + first * stride;
    for (const volatile char *line = run; line < run + bytes; line += WT_CACHE_LINE) {
#pragma unroll
      for (int i = 0; i < STREAMS; i++) {
        (void)line[i * stride];
      }
    }
  }
}

void wt_prefetch(const float *from, int count) {
  const int bytes = count / STREAMS * (int)sizeof(float);
  wt_prefetch_runs(from, STREAMS, bytes, bytes);
}

float wt_sum(const float *in, int count) {
  f32x4 sum = splat(0);
  for (int i = 0; i < count; i += LANES) {
    sum += load_up_to(in + i, count - i);
  }
  return sum_lanes(sum);
}

float wt_dot(const float *a, const float *b, int count) {
  // Several sums, so that one multiply-add need not wait for the last.
  f32x4 sums[4] = {0};
  for (; count >= 4 * LANES; count -= 4 * LANES, a += 4 * LANES, b += 4 * LANES) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      sums[i] = multiply_add(load(a + i * LANES), load(b + i * LANES), sums[i]);
    }
  }
  for (int i = 0; i < count; i += LANES) {
    sums[0] = multiply_add(load_up_to(a + i, count - i), load_up_to(b + i, count - i), sums[0]);
  }
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

int wt_argmax(const float *in, int count) {
  int best = 0;
  for (int i = 1; i < count; i++) {
    best = in[i] > in[best] ? i : best;
  }
  return best;
}

static inline void add_run(float *out, const float *in, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(out + i, load(out + i) + load(in + i));
  }
  for (; i < count; i++) {
    out[i] += in[i];
  }
}

void wt_sum_rows(float *sums, const float *rows, int row_count, int stride, int width) {
  int row = 0;
  // Four rows at a time, so that a sum goes through memory a quarter as often.
  for (; row + 4 <= row_count && width % LANES == 0; row += 4) {
    for (int i = 0; i < width; i += LANES) {
      const float *column = rows + row * stride + i;
      store(sums + i, load(sums + i) + load(column) + load(column + stride) + load(column + 2 * stride) +
                          load(column + 3 * stride));
    }
  }
  for (; row < row_count; row++) {
    add_run(sums, rows + row * stride, width);
  }
}

void wt_sum_row_products(float *sums, const float *a, const float *b, int row_count, int stride, int width) {
  for (int row = 0; row < row_count; row++, a += stride, b += stride) {
    for (int i = 0; i < width; i += LANES) {
      const int left = width - i;
      store_up_to(sums + i, load_up_to(sums + i, left) + load_up_to(a + i, left) * load_up_to(b + i, left), left);
    }
  }
}

void wt_fill_rows(float *rows, int row_count, int stride, const float *values, int width) {
  for (int row = 0; row < row_count; row++) {
    if (values) {
      copy_floats(rows + row * stride, values, width);
    } else {
      fill_floats(rows + row * stride, 0, width);
    }
  }
}

void wt_add_to_rows(float *rows, int row_count, int stride, const float *values, int width) {
  for (int row = 0; row < row_count; row++) {
    add_run(rows + row * stride, values, width);
  }
}

void wt_scale(float *out, const float *in, float factor, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(out + i, load(in + i) * factor);
  }
  if (i < count) {
    store_up_to(out + i, load_up_to(in + i, count - i) * factor, count - i);
  }
}

void wt_add_scaled(float *out, const float *in, float factor, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(out + i, multiply_add(load(in + i), splat(factor), load(out + i)));
  }
  if (i < count) {
    const int left = count - i;
    store_up_to(out + i, multiply_add(load_up_to(in + i, left), splat(factor), load_up_to(out + i, left)), left);
  }
}

void wt_copy_strided(float *out, int out_step, const float *in, int in_step, int count) {
  if (out_step == 1 && in_step == 1) {
    copy_floats(out, in, count);
    return;
  }
  for (int i = 0; i < count; i++) {
    memcpy(out + i * out_step, in + i * in_step, sizeof(float));
  }
}

void wt_exponentiate(float *values, int count) {
  for (const float *end = values + count; values < end; values += LANES) {
    store(values, scaled_exponential(load(values), 0));
  }
}

wt_softmax_scale wt_softmax_measure(const float *in, int count) {
  const int whole = count - count % LANES;
  const f32x4 none = splat(-INFINITY);
  const f32x4 last =
      whole < count ? choose(first_lanes(count - whole), load_up_to(in + whole, count - whole), none) : none;
  f32x4 tops = at_least(none, last);
  for (int i = 0; i < whole; i += LANES) {
    tops = at_least(tops, load(in + i));
  }
  const float largest = largest_lane(tops);

  f32x4 sum = decay(last - largest, -86);
  for (int i = 0; i < whole; i += LANES) {
    sum += decay(load(in + i) - largest, -86);
  }
  return (wt_softmax_scale){largest, logf(sum_lanes(sum))};
}

void wt_softmax_apply(float *out, const float *in, wt_softmax_scale scale, float factor, int count) {
  for (int i = 0; i < count; i += LANES) {
    const f32x4 log_share = load_up_to(in + i, count - i) - scale.largest - scale.log_sum;
    // Tails this small would turn subnormal in the products that follow.
    store_up_to(out + i, decay(log_share, -50) * factor, count - i);
  }
}

void wt_softmax_backward(float *d_in, const float *d_out, const float *out, int count) {
  const float expected = wt_dot(d_out, out, count);
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    store_up_to(d_in + i, load_up_to(out + i, left) * (load_up_to(d_out + i, left) - expected), left);
  }
}
