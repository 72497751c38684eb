// The work that an op may take over from its neighbours. src/graph/fusion.c decides where it does.
#pragma once

#include "base/functions.h"
#include "base/geometry.h"

// What a shape rule may offer to take over.
enum {
  WT_ABSORBS_ZERO_PADDING = 1 << 0, // before it
  WT_ABSORBS_RESAMPLING = 1 << 1,   // any resize and pad before it
  WT_ABSORBS_RELU_BEFORE = 1 << 2,
  WT_ABSORBS_FROZEN_NORM = 1 << 3, // after it
  WT_ABSORBS_ACTIVATION = 1 << 4,  // after it, in the forward pass
  WT_ABSORBS_ENDING = 1 << 5,      // a `wt_ending` after it, in both passes
};

typedef struct {
  int size[2]; // zeros for no resizing
  bool is_nearest;
  bool aligns_corners;
} wt_resizing;

typedef struct {
  int widths[4]; // top, bottom, left, right
  wt_pad_mode mode;
  float value;
} wt_padding;

// How much of an activation's work a neighbour does.
typedef enum {
  WT_DELEGATES_NOTHING,
  WT_DELEGATES_FORWARD,
  WT_DELEGATES_ALL
} wt_delegation;

// All zeros for an op that works alone.
typedef struct {
  wt_resizing resizing;
  wt_padding padding;
  int norm_inputs; // a frozen batch norm's weights and statistics follow the op's own inputs
  double norm_epsilon;
  bool activates;
  wt_unary activation;
  bool rectifies; // its input
  wt_ending ending;
  wt_delegation delegates;
  bool skips_padding; // nothing depends on a sample's rows beyond its length, and their gradient is zero
  bool shares_prefix; // samples that start with the same ids have the same rows there
} wt_absorbed;

static inline bool wt_pads_with_zeros(const wt_padding *padding) {
  return padding->mode == WT_PAD_CONSTANT && padding->value == 0;
}
