// The most multiply-adds that this engine and processor can do, which a benchmark's speed is a share of.
#include "kernels_simd/simd.h"

enum {
  CHAINS = 12 // enough to hide the latency, and few enough to stay in registers
};

static float memory[2 * CHAINS * LANES];

static float total_of(const f32x4 *sums) {
  f32x4 total = splat(0);
#pragma unroll
  for (int i = 0; i < CHAINS; i++) {
    total += sums[i];
  }
  return total[0] + total[1] + total[2] + total[3];
}

#pragma GCC visibility push(default)

int flops_per_round(void) {
  return 2 * CHAINS * LANES;
}

// Each sum feeds its own next product, so nothing is loaded.
float in_registers(int rounds, float factor, float term) {
  f32x4 sums[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; i++) {
    sums[i] = splat(term * (float)i);
  }
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < CHAINS; i++) {
      sums[i] = multiply_add(sums[i], splat(factor), splat(term));
    }
  }
  return total_of(sums);
}

// Products do not wait for sums, which is quicker where a multiply-add is two instructions.
float from_cache(int rounds, float factor, float term) {
  fill_floats(memory, term, 2 * CHAINS * LANES);
  f32x4 sums[CHAINS] = {0};
  for (int round = 0; round < rounds; round++) {
    const float *row = memory + (round & 1) * CHAINS * LANES;
#pragma unroll
    for (int i = 0; i < CHAINS; i++) {
      sums[i] = multiply_add(load(row + i * LANES), splat(factor), sums[i]);
    }
  }
  return total_of(sums);
}

#pragma GCC visibility pop
