// A dense layer with a narrow weight on the one token that is being decoded. Each weight is then read once, so it is
// read where it lies, and never packed.
#pragma once

#include "backend/cpu/product.h"

// The compact core is linked without these. The product has one row, and its right side has a type.
__attribute__((weak)) int wt_decoding_tiles(const wt_product *product);
__attribute__((weak)) void wt_decoding_run(const wt_product *product, int tile, float *scratch);
