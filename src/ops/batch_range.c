// (x - lowest) / (highest - lowest), over the whole batch, or 0 if those are equal.
// It is for inputs: no gradient passes.
#include "ops/families.h"

static bool shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[0].shape;
  call->mixes_samples = true;
  call->sequence.needs_whole = true;
  call->runs_once = true; // replicas meet once a step, whichever of them computes this again
  return true;
}

const wt_rules WT_BATCH_RANGE_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .shape = shape,
};
