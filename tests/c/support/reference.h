// Every op's forward pass as plain scalar code in double precision. A reference takes shapes and attributes from the
// call, and nothing that the op planned.
#pragma once

#include "backend/backend.h"
#include "kernels_simd/elementwise.h"

// What its random numbers are drawn for.
extern const wt_batch_context REFERENCE_CONTEXT;

double reference_unary(wt_unary function, double x);
double reference_binary(wt_binary_kind kind, double a, double b);
// Fails the test if the op has no reference.
void reference_forward(double *out, const double *const *in, const wt_call *call);
