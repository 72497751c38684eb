// The references of the ops that transformers add.
#pragma once

#include "ops/op.h"

void reference_attention(double *out, const double *const *in, const wt_call *call);
void reference_position_embedding(double *out, const double *const *in, const wt_call *call);
void reference_swiglu(double *out, const double *const *in, const wt_call *call);
void reference_vocabulary_loss(double *out, const double *const *in, const wt_call *call);
