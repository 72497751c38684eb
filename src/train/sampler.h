// Chooses the next token from its logits.
#pragma once

#include "base/status.h"

typedef struct {
  wt_sampling rules;
  int vocabulary;
  int *candidates; // room for the whole vocabulary
} wt_sampler;

bool wt_sampling_check(const wt_sampling *rules, wt_status *status);
// Picks the token that follows the `length` of `text`, overwriting the logits, which must be finite. The random number
// depends on the seed and on that length.
int wt_sampler_choose(const wt_sampler *sampler, float *logits, const int32_t *text, int length);
