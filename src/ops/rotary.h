// Rotary positions, in Llama's form: element i of a head pairs with element i + size / 2, and the pair turns by the
// token's position times theta^(-2i / size).
//
// The attribute `rotary` is theta. `rotaryScaling` slows the turning for longer contexts: either one factor for every
// pair, or Llama 3's [factor, low_freq_factor, high_freq_factor, original_max_position_embeddings].
#pragma once

#include "ops/op.h"

typedef struct {
  int half; // of a head's size
  float *frequencies;
  float *cosines;
  float *sines;
} wt_rotation;

bool wt_rotary_check(const wt_call *call, int head_size, wt_status *status);
// Keeps its tables in `scratch`.
wt_rotation wt_rotation_create(const wt_call *call, int head_size, float *scratch);
// Sets the cosines and sines. A negative position turns back.
void wt_rotation_move(const wt_rotation *rotation, int position);
