#include "kernels_simd/attention.h"

#include "kernels_simd/transcendental.h"

#include <float.h>

// Scales four scores, and makes those that the query does not see minus infinity.
static inline f32x4 seen_scores(const float *scores, wt_sight sight, float scale, int at) {
  const int left = sight.count - at;
  i32x4 is_seen = first_lanes(left);
  if (sight.mask && left > 0) {
    is_seen &= load_up_to(sight.mask + at, left) != 0;
  }
  return choose(is_seen, load(scores + at) * scale, splat(-INFINITY));
}

// Tails this small would turn subnormal in the products that follow. They are cut before the exponential, whose own
// products would be subnormal too.
static inline f32x4 share(f32x4 log_share) {
  const i32x4 matters = ~(log_share < -40);
  return keep(matters, exponential(keep(matters, log_share)));
}

float wt_attention_softmax(float *scores, wt_sight sight, float scale, int width) {
  f32x4 tops = splat(-FLT_MAX);
  for (int i = 0; i < width; i += LANES) {
    const f32x4 seen = seen_scores(scores, sight, scale, i);
    store(scores + i, seen);
    tops = at_least(tops, seen);
  }
  const float largest = fmaxf(fmaxf(tops[0], tops[1]), fmaxf(tops[2], tops[3]));

  f32x4 sums = splat(0);
  for (int i = 0; i < width; i += LANES) {
    const f32x4 shares = share(load(scores + i) - largest);
    store(scores + i, shares);
    sums += shares;
  }
  const float sum = sum_lanes(sums);
  if (sum == 0) {
    return INFINITY;
  }
  const float inverse = 1 / sum;
  for (int i = 0; i < width; i += LANES) {
    store(scores + i, load(scores + i) * inverse);
  }
  return largest + logf(sum);
}

void wt_attention_recall(float *scores, wt_sight sight, float scale, float log_sum, int width) {
  for (int i = 0; i < width; i += LANES) {
    store(scores + i, share(seen_scores(scores, sight, scale, i) - log_sum));
  }
}

void wt_attention_score_gradient(float *gradient, const float *probabilities, float expected, float scale, int width) {
  for (int i = 0; i < width; i += LANES) {
    const f32x4 probability = load(probabilities + i);
    store(gradient + i, probability * keep(probability != 0, load(gradient + i) - expected) * scale);
  }
}

void wt_rotate_halves(float *out, const float *in, const float *cosines, const float *sines, int heads, int half) {
  for (int head = 0; head < heads; head++, in += 2 * half, out += 2 * half) {
    for (int i = 0; i < half; i += LANES) {
      const int left = half - i;
      const f32x4 cosine = load_up_to(cosines + i, left);
      const f32x4 sine = load_up_to(sines + i, left);
      const f32x4 first = load_up_to(in + i, left);
      const f32x4 second = load_up_to(in + half + i, left);
      store_up_to(out + i, first * cosine - second * sine, left);
      store_up_to(out + half + i, second * cosine + first * sine, left);
    }
  }
}
