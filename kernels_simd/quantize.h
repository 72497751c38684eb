// Rounds floats to a narrower type. Saved tasks know a quantized base by its hashes, so the results may never change,
// and use no fused arithmetic.
#pragma once

#include "kernels_simd/weight_types.h"

// Gives a quantized block the scales that suit its values.
void wt_fit_grids(void *block, wt_dtype dtype, const float *values);

// Rounds whole blocks, a quantized one to the grids that it has. A value goes up if its share of the way there, plus
// its `dither`, reaches 1. With NULL for that, each goes to the nearest.
void wt_round_values(void *blocks, wt_dtype dtype, const float *values, const float *dither, int count);
