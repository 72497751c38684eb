#include "kernels_simd/weight_types.h"

#include "base/integers.h"
#include "kernels_simd/halves.h"
#include "kernels_simd/quantized.h"
#include "kernels_simd/vector.h"

const wt_weight_type *const WT_WEIGHT_TYPES[] = {
    [WT_BFLOAT16] = &WT_BFLOAT16_TYPE, [WT_FLOAT16] = &WT_FLOAT16_TYPE, [WT_Q8_0] = &WT_Q8_0_TYPE,
    [WT_Q4_0] = &WT_Q4_0_TYPE,         [WT_Q4_1] = &WT_Q4_1_TYPE,       [WT_Q5_0] = &WT_Q5_0_TYPE,
    [WT_Q5_1] = &WT_Q5_1_TYPE,         [WT_Q4_K] = &WT_Q4_K_TYPE,       [WT_Q5_K] = &WT_Q5_K_TYPE,
    [WT_Q6_K] = &WT_Q6_K_TYPE,
};

void wt_unpack(float *out, const wt_weight_type *type, const void *weights, int first, int count) {
  if (type->block_length == 1 || (first % WT_GROUP == 0 && count % WT_GROUP == 0)) {
    type->unpack(out, weights, first, count);
    return;
  }
  for (int taken = 0; count > 0; out += taken, first += taken, count -= taken) {
    const int skipped = first % WT_GROUP;
    float group[WT_GROUP];
    type->unpack(group, weights, first - skipped, WT_GROUP);
    taken = wt_min(count, WT_GROUP - skipped);
    copy_floats(out, group + skipped, taken);
  }
}

void wt_add_unpacked(float *out, const wt_weight_type *type, const void *weights, int first, float factor, int count) {
  float unpacked[WT_LONGEST_BLOCK];
  for (int done = 0; done < count; done += WT_LONGEST_BLOCK) {
    const int run = wt_min(WT_LONGEST_BLOCK, count - done);
    wt_unpack(unpacked, type, weights, first + done, run);
    wt_add_scaled(out + done, unpacked, factor, run);
  }
}
