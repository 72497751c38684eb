// Ops that draw random numbers. A sample's numbers depend on its place in the update, and not on how that is batched.
#include "base/random.h"
#include "kernels_simd/elementwise.h"
#include "ops/families.h"

static bool dropout_shape(wt_call *call, wt_status *status) {
  const double rate = wt_attribute_or(call, "rate", 0);
  if (!(rate >= 0 && (float)rate < 1)) {
    return wt_reject(call, status, "needs a rate from 0 up to 1, not %g", rate);
  }
  call->out.shape = call->in[0].shape;
  call->is_view = !call->training || rate == 0;
  call->in_place = true;
  call->gradient_in_place = true;
  return true;
}

static void drop(const wt_call *call, float *out, const float *in, int tile) {
  const float rate = (float)wt_attribute_or(call, "rate", 0);
  const int size = wt_sample_size(&call->out.shape);
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int at = run.first; at < run.first + run.count;) {
    const int count = wt_min(size - at % size, run.first + run.count - at);
    wt_dropout(out + at, in + at, rate, wt_sample_key(call, at / size), at % size, count);
    at += count;
  }
}

static void dropout_forward(const wt_call *call, int tile, float *scratch) {
  drop(call, call->out.data, wt_in(call, 0), tile);
}

static void dropout_backward(const wt_call *call, int tile, float *scratch) {
  drop(call, call->d_in[0], call->d_out, tile);
}

const wt_rules WT_DROPOUT_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = dropout_shape,
    .forward = {{wt_output_tiles, dropout_forward}},
    .backward = {{wt_output_tiles, dropout_backward}},
};

// Standard normal values in the shape of the input, whose own values do not matter.
static bool normal_shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[0].shape;
  return true;
}

static void normal_forward(const wt_call *call, int tile, float *scratch) {
  const int size = wt_sample_size(&call->out.shape);
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *out = call->out.data;
  for (int at = run.first; at < run.first + run.count; at++) {
    out[at] = wt_random_normal(wt_sample_key(call, at / size), at % size);
  }
}

const wt_rules WT_RANDOM_NORMAL_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .int_inputs = WT_INPUT(0),
    .shape = normal_shape,
    .forward = {{wt_output_tiles, normal_forward}},
};
