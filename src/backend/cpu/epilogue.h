// What follows a product while its rows are still in the cache: a bias, a frozen batch norm and an activation. Each is
// computed as its own op would, so fusing them changes no bit.
#pragma once

#include "backend/cpu/op.h"
#include "kernels_simd/norm.h"

// Whatever is NULL is left out.
typedef struct {
  const float *bias;
  wt_column_map norm;
  const wt_unary *activation;
} wt_epilogue;

// For an op whose third input, if it has one, is a bias.
wt_epilogue wt_epilogue_of(const wt_cpu_call *call);
// `rows` points at the first of `columns`.
void wt_epilogue_apply(const wt_epilogue *epilogue, float *rows, int row_count, int stride, wt_range columns);

// The phase that works out a frozen norm's scales, into saved memory of one float for each column.
int wt_norm_scale_tiles(const wt_cpu_call *call);
void wt_norm_scales(const wt_cpu_call *call, int tile, float *scratch);
