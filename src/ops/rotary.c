#include "ops/rotary.h"

#include <math.h>

enum {
  FACTOR,
  LOW_TURNS,
  HIGH_TURNS,
  CONTEXT,
  LLAMA_3_VALUES
};

static bool is_valid(const wt_attribute *scaling) {
  const double *values = scaling->values;
  const bool is_banded =
      scaling->count == LLAMA_3_VALUES && values[LOW_TURNS] < values[HIGH_TURNS] && values[CONTEXT] > 0;
  return (scaling->count == 1 || is_banded) && values[FACTOR] > 0;
}

bool wt_rotary_check(const wt_call *call, int head_size, wt_status *status) {
  const double theta = wt_attribute_value(call, "rotary");
  const wt_attribute *scaling = wt_attribute_find(call, "rotaryScaling");
  if (!(theta > 1) || head_size % 2 != 0) {
    return wt_reject(call, status, "needs a rotary theta above 1 and heads of even size, not %s and %d",
                     wt_number_describe(theta).text, head_size);
  }
  return !scaling || is_valid(scaling) ||
         wt_reject(call, status, "needs [factor] or [factor, low, high, context] for rotaryScaling");
}

// Llama 3 slows the pairs that turn few times within the original context, keeps those that turn often, and blends.
static double slowed(double frequency, const wt_attribute *scaling) {
  const double *values = scaling->values;
  double kept = 0;
  if (scaling->count == LLAMA_3_VALUES) {
    const double turns = values[CONTEXT] * frequency / 6.283185307179586;
    kept = fmin(fmax((turns - values[LOW_TURNS]) / (values[HIGH_TURNS] - values[LOW_TURNS]), 0), 1);
  }
  return frequency * (kept + (1 - kept) / values[FACTOR]);
}

void wt_rotary_frequencies(const wt_call *call, int half, float *frequencies) {
  const wt_attribute *scaling = wt_attribute_find(call, "rotaryScaling");
  const double ratio = pow(wt_attribute_value(call, "rotary"), -1.0 / half);
  double frequency = 1;
  for (int i = 0; i < half; i++) {
    frequencies[i] = (float)(scaling ? slowed(frequency, scaling) : frequency);
    frequency *= ratio;
  }
}
