// Packs the rows that an op must compute, out of samples of [length, width] that end in padding.
#pragma once

#include "backend/cpu/op.h"

// How many of a sample's rows the op must compute.
static inline int wt_needed_rows(const wt_cpu_call *call, int sample) {
  const int length = call->out.shape.dims[0];
  return call->node->fusion.skips_padding ? wt_min(call->context->lengths[sample], length) : length;
}

// The needed rows of the whole batch, or 0 if there is too little padding to repay the copying.
int wt_packed_rows(const wt_cpu_call *call);

// These take some of the batch's rows, counted with their padding. Unpacking fills that with zeros.
void wt_pack_rows(const wt_cpu_call *call, float *packed, const float *padded, int width, wt_range rows);
void wt_unpack_rows(const wt_cpu_call *call, float *padded, const float *packed, int width, wt_range rows);
