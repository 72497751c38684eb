// The reference of group norm and instance norm.
#pragma once

#include "ops/op.h"

void reference_group_norm(double *out, const double *const *in, const wt_call *call);
