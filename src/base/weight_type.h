// The types, narrower than float32, that a frozen weight may have. The quantized ones are ggml's, byte for byte.
#pragma once

#include "wasmtrain.h"

enum {
  WT_GROUP = 32,            // quantized values are read this many at a time
  WT_LONGEST_BLOCK = 256,   // every other length divides this
  WT_LONGEST_DOT = 1 << 16, // which takes that many floats of scratch
};

// out[unit] = row . weights[unit], where each unit has `depth` weights in a run.
typedef struct {
  float *out;
  const float *row;
  const void *weights;
  int units;
  int depth;
  float *scratch;
} wt_dots;

typedef struct {
  int block_length; // a row of a weight is a whole number of blocks
  int block_bytes;
  // Of a quantized type it takes whole groups. The values are exact, and so the same in every build.
  void (*unpack)(float *out, const void *weights, int first, int count);
  // For decoding. Bfloat16 gives the bits of the matrix product. A quantized type rounds the row to 16 bits.
  void (*dot)(const wt_dots *dots);
} wt_weight_type;

// In kernels_simd/. The compact core is linked without it: its weights are all float32.
__attribute__((weak)) extern const wt_weight_type *const WT_WEIGHT_TYPES[];

// NULL for float32, and for the types of samples.
static inline const wt_weight_type *wt_weight_type_of(wt_dtype dtype) {
  return dtype >= WT_BFLOAT16 ? WT_WEIGHT_TYPES[dtype] : NULL;
}
