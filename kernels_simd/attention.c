#include "kernels_simd/attention.h"

#include "base/integers.h"
#include "kernels_simd/transcendental.h"

#include <float.h>

// Tails below this would turn subnormal in the products that follow.
static const float LOWEST_LOG_SHARE = -40;

// The scores from key `first` on, with minus infinity for those that the query does not see.
static inline f32x4 hide_unseen(f32x4 scores, wt_visible_keys visible, int first) {
  const int left = visible.count - first;
  if (visible.mask) {
    return choose(load_up_to(visible.mask + first, left) != 0, scores, splat(-INFINITY));
  }
  return left >= LANES ? scores : choose(first_lanes(left), scores, splat(-INFINITY));
}

// The end of the last vector that has a key which the query may see.
static inline int end_of(wt_visible_keys visible) {
  return wt_round_up(wt_max(visible.count, 0), LANES);
}

float wt_attention_softmax(float *scores, wt_visible_keys visible, float scale, int width) {
  const int end = end_of(visible);
  fill_floats(scores + end, 0, width - end);
  f32x4 tops = splat(-FLT_MAX);
  for (int i = 0; i < end; i += LANES) {
    const f32x4 scaled = hide_unseen(load(scores + i) * scale, visible, i);
    store(scores + i, scaled);
    tops = at_least(tops, scaled);
  }
  const float largest = largest_lane(tops);

  f32x4 sums = splat(0);
  for (int i = 0; i < end; i += LANES) {
    const f32x4 shares = decay(load(scores + i) - largest, LOWEST_LOG_SHARE);
    store(scores + i, shares);
    sums += shares;
  }
  const float sum = sum_lanes(sums);
  if (sum == 0) {
    return INFINITY;
  }
  const float inverse = 1 / sum;
  for (int i = 0; i < end; i += LANES) {
    store(scores + i, load(scores + i) * inverse);
  }
  return largest + logf(sum);
}

void wt_attention_softmax_backward(float *gradient, float *scores, wt_visible_keys visible, float scale, float log_sum,
                                   float expected, int width) {
  const int end = end_of(visible);
  fill_floats(gradient + end, 0, width - end);
  fill_floats(scores + end, 0, width - end);
  for (int i = 0; i < end; i += LANES) {
    const f32x4 probability = decay(hide_unseen(load(scores + i) * scale - log_sum, visible, i), LOWEST_LOG_SHARE);
    store(scores + i, probability);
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
