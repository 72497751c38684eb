// Summing a tensor down to a shape that broadcasts to it: reductions, and the gradients of biases and of broadcasts.
//
// A long sum is split. The first phase writes each split's partial sums to work memory, and the second adds them up in
// order; without splits the first writes the result and the second has no tiles.
#pragma once

#include "backend/cpu/op.h"

typedef struct {
  float *out; // NULL if the sum is not wanted
  const float *in;
  const wt_shape *in_shape;
  wt_shape out_shape;
  float factor;
  float *work;
  const float *times; // unless NULL, it is shaped like `in`, and their products are summed
} wt_summation;

double wt_summation_work_bytes(const wt_summation *sum);
int wt_summation_tiles(const wt_summation *sum);
void wt_summation_run(const wt_summation *sum, int tile);
int wt_summation_merge_tiles(const wt_summation *sum);
void wt_summation_merge(const wt_summation *sum, int tile);

// The two phases that give the gradient of a bias, for ops that add input 2 along the output's last axis.
double wt_bias_work_bytes(const wt_cpu_call *call);
int wt_bias_sum_tiles(const wt_cpu_call *call);
void wt_bias_sum(const wt_cpu_call *call, int tile, float *scratch);
int wt_bias_merge_tiles(const wt_cpu_call *call);
void wt_bias_merge(const wt_cpu_call *call, int tile, float *scratch);
