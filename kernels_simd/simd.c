#include "kernels_simd/simd.h"

// In a file of its own, where no kernel's compiler can see them.
const float WT_OPAQUE_ONE = 1;
const uint32_t WT_OPAQUE_INTEGER_ONE = 1;
