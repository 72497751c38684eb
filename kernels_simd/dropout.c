#include "kernels_simd/elementwise.h"
#include "kernels_simd/simd.h"

// Wellons's "lowbias32" integer hash, with half of the key let in at each round.
static inline u32x4 random_bits(u32x4 index, uint64_t key) {
  u32x4 bits = index + (uint32_t)key;
  bits = (bits ^ (bits >> 16)) * integer_constant(0x7FEB352DU);
  bits ^= (uint32_t)(key >> 32);
  bits = (bits ^ (bits >> 15)) * integer_constant(0x846CA68BU);
  return bits ^ (bits >> 16);
}

void wt_dropout(float *out, const float *in, float rate, uint64_t key, int first, int count) {
  const uint32_t threshold = (uint32_t)((double)rate * 4294967295.0);
  const float scale = 1 / (1 - rate);
  u32x4 index = (u32x4){0, 1, 2, 3} + (uint32_t)first;
  for (int i = 0; i < count; i += LANES, index += integer_constant(LANES)) {
    const i32x4 stays = random_bits(index, key) >= threshold;
    store_up_to(out + i, keep(stays, load_up_to(in + i, count - i) * scale), count - i);
  }
}
