// The shape rule that resize and pad share with the convolutions that take them over.
#pragma once

#include "ops/op.h"

// The call's resizing and padding of its first input, and the shape that they give.
bool wt_resampling_rule(const wt_call *call, wt_resampling *resampling, wt_shape *resampled, wt_status *status);
