// The reference of LSTM and GRU.
#pragma once

#include "ops/op.h"

void reference_recurrent(double *out, const double *const *in, const wt_call *call);
