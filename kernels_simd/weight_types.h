// Reads weights of any narrow type. The compact core, which has none, is linked without these.
#pragma once

#include "base/weight_type.h"

// out[i] = weights[first + i], for any run.
__attribute__((weak)) void wt_unpack(float *out, const wt_weight_type *type, const void *weights, int first, int count);
// out[i] += factor * weights[first + i]
__attribute__((weak)) void wt_add_unpacked(float *out, const wt_weight_type *type, const void *weights, int first,
                                           float factor, int count);
