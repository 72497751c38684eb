// Packs the rows that an op must compute, out of samples of [length, width] that end in padding, and may start alike.
#pragma once

#include "backend/cpu/op.h"

// How many of a sample's rows the op must compute.
static inline int wt_needed_rows(const wt_cpu_call *call, int sample) {
  const int length = call->out.shape.dims[0];
  return call->node->fusion.skips_padding ? wt_min(call->context->lengths[sample], length) : length;
}

// The needed rows of the whole batch, or 0 if there are too few others to repay the copying.
int wt_packed_rows(const wt_cpu_call *call);

typedef enum {
  WT_PACK_VALUES,
  WT_PACK_GRADIENTS,   // those of a shared row are summed
  WT_UNPACK_VALUES,    // every sample gets the shared rows
  WT_UNPACK_GRADIENTS, // only the first does
} wt_row_move;

// Takes some of the batch's rows, counted with their padding. Unpacking fills the rows that get nothing with zeros.
void wt_move_rows(const wt_cpu_call *call, wt_row_move move, float *packed, float *padded, int width, wt_range rows);
