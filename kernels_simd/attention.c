#include "kernels_simd/attention.h"

#include "kernels_simd/integers.h"
#include "kernels_simd/transcendental.h"

#include <float.h>

// Tails below this would turn subnormal in the products that follow.
static const float LOWEST_LOG_SHARE = -40;

// Makes the scores that the query does not see minus infinity, up to the end of the vector of the last that it may see.
// Clears the rest, and returns where that begins.
static inline int hide_unseen(float *scores, wt_sight sight, int width) {
  const int count = wt_max(sight.count, 0);
  const int end = wt_round_up(count, LANES);
  for (int i = sight.mask ? 0 : count - count % LANES; i < end; i += LANES) {
    const i32x4 is_seen = sight.mask ? load_up_to(sight.mask + i, count - i) != 0 : first_lanes(count - i);
    store(scores + i, choose(is_seen, load(scores + i), constant(-INFINITY)));
  }
  fill_floats(scores + end, 0, width - end);
  return end;
}

float wt_attention_softmax(float *scores, wt_sight sight, float scale, int width) {
  for (int i = 0; i < sight.count; i += LANES) {
    store(scores + i, load(scores + i) * scale);
  }
  const int end = hide_unseen(scores, sight, width);
  f32x4 tops = splat(-FLT_MAX);
  for (int i = 0; i < end; i += LANES) {
    tops = at_least(tops, load(scores + i));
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

void wt_attention_recall(float *scores, wt_sight sight, float scale, float log_sum, int width) {
  for (int i = 0; i < sight.count; i += LANES) {
    store(scores + i, load(scores + i) * scale - log_sum);
  }
  const int end = hide_unseen(scores, sight, width);
  for (int i = 0; i < end; i += LANES) {
    store(scores + i, decay(load(scores + i), LOWEST_LOG_SHARE));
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
