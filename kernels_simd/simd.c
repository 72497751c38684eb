#include "kernels_simd/simd.h"

// In a file of its own, where no kernel's compiler can see it.
const float WT_OPAQUE_ONE = 1;
