#include "kernels_simd/attention.h"

#include "base/integers.h"
#include "kernels_simd/transcendental.h"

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

// Scales the scores and hides the unseen. Returns the largest, or `largest` if that is more.
static inline float scale_scores(float *scores, wt_visible_keys visible, float scale, float largest) {
  f32x4 tops = splat(largest);
  int i = 0;
  for (; !visible.mask && i + LANES <= visible.count; i += LANES) {
    const f32x4 scaled = load(scores + i) * scale;
    store(scores + i, scaled);
    tops = at_least(tops, scaled);
  }
  for (; i < visible.count; i += LANES) {
    const f32x4 scaled = hide_unseen(load(scores + i) * scale, visible, i);
    store(scores + i, scaled);
    tops = at_least(tops, scaled);
  }
  return largest_lane(tops);
}

float wt_attention_shares(float *scores, wt_visible_keys visible, float scale, wt_share_tally *tally, int width) {
  const int end = end_of(visible);
  fill_floats(scores, -INFINITY, visible.forgotten);
  const float largest = scale_scores(scores, visible, scale, tally->largest);
  f32x4 sums = splat(0);
  for (int i = 0; i < end; i += LANES) {
    const f32x4 shares = decay(load(scores + i) - largest, LOWEST_LOG_SHARE);
    store(scores + i, shares);
    sums += shares;
  }
  for (int i = end; i < width; i += LANES) {
    store(scores + i, splat(0));
  }
  const float shrinking = decay(splat(tally->largest - largest), LOWEST_LOG_SHARE)[0];
  *tally = (wt_share_tally){largest, tally->sum * shrinking + sum_lanes(sums)};
  return shrinking;
}

void wt_attention_shares_backward(float *gradient, float *probabilities, const wt_share_row *row, int width) {
  const wt_share_row own = *row;
  const f32x4 factor = splat(own.inverse_sum * own.scale);
  int i = 0;
  for (; i < own.count; i += LANES) {
    const f32x4 share = load(own.shares + i);
    const f32x4 dropped = load(own.dropped + i);
    const f32x4 slope = keep(dropped != 0, dropped * load(gradient + i)) - share * own.expected;
    store(probabilities + i, dropped * own.inverse_sum);
    store(gradient + i, slope * factor);
  }
  for (; i < width; i += LANES) {
    store(probabilities + i, splat(0));
    store(gradient + i, splat(0));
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
