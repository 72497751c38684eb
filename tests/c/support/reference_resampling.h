// Scalar references of resize and pad, in double precision.
#pragma once

#include "ops/op.h"

void reference_resampling(double *out, const double *const *in, const wt_call *call);
