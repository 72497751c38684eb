// Rotary positions, in Llama's form: element i of a head pairs with element i + size / 2, and the pair turns by the
// token's position times theta^(-2i / size).
//
// The attribute `rotary` is theta. `rotaryScaling` slows the turning for longer contexts: either one factor for every
// pair, or Llama 3's [factor, low_freq_factor, high_freq_factor, original_max_position_embeddings].
#pragma once

#include "ops/op.h"

bool wt_rotary_check(const wt_call *call, int head_size, wt_status *status);
// The angle that each of a head's `half` pairs turns by from one position to the next.
void wt_rotary_frequencies(const wt_call *call, int half, float *frequencies);
