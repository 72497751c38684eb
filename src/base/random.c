#include "base/random.h"

#include <math.h>

// SplitMix64's output function.
static uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

uint64_t wt_random(uint64_t key, uint64_t counter) {
  return mix(mix(key) + (counter + 1) * 0x9E3779B97F4A7C15U);
}

static float unit_interval(uint64_t bits) {
  return (float)(bits & 0xFFFFFF) * 0x1p-24F;
}

float wt_random_uniform(uint64_t key, uint64_t counter) {
  return unit_interval(wt_random(key, counter));
}

// Box-Muller.
float wt_random_normal(uint64_t key, uint64_t counter) {
  const uint64_t bits = wt_random(key, counter);
  const float radius = sqrtf(-2 * logf(1 - unit_interval(bits)));
  return radius * cosf(6.2831853F * unit_interval(bits >> 32));
}

void wt_random_shuffle(int *items, int count, int group, uint64_t key) {
  for (int last = count - 1; last > 0; last--) {
    const int chosen = (int)(wt_random(key, last) % (uint64_t)(last + 1));
    for (int i = 0; i < group; i++) {
      const int item = items[last * group + i];
      items[last * group + i] = items[chosen * group + i];
      items[chosen * group + i] = item;
    }
  }
}
