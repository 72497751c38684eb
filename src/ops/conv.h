// What the ways of computing a convolution have in common.
#pragma once

#include "ops/window_rule.h"

enum {
  WT_CONV_IN,
  WT_CONV_WEIGHT,
  WT_CONV_BIAS
};

typedef struct {
  wt_window window; // over one group's channels
  int groups;
  int filters; // in one group
  int taps;
} wt_conv;

static inline const wt_conv *wt_conv_of(const wt_call *call) {
  return (const wt_conv *)call->plan;
}

// Each sets the call's phases and work memory.
void wt_conv_plan_gemm(wt_call *call);
void wt_conv_plan_depthwise(wt_call *call);
