// A gradient that is kept as the two thin factors whose product it is.
#pragma once

#include "backend/backend.h"

// Works out a segment's share of the gradient in `scratch`, and gives where it starts.
const float *wt_expand_factors(const wt_segment *segment, float *scratch);

// The sum of the squares of the whole gradient.
float wt_factor_squares(const wt_segment *segment);
