// Activations and other functions of one value, with the attributes `alpha` and `beta`.
#include "kernels_simd/vector.h"
#include "ops/epilogue.h"
#include "ops/families.h"

wt_unary wt_unary_of(const wt_call *call) {
  return (wt_unary){call->op->variant, (float)wt_attribute_or(call, "alpha", 1),
                    (float)wt_attribute_or(call, "beta", 0)};
}

static bool shape(wt_call *call, wt_status *status) {
  call->out.shape = call->in[0].shape;
  call->is_view = call->fusion.delegates == WT_DELEGATES_ALL;
  call->in_place = true;
  call->gradient_in_place = true;
  if (call->op->variant != WT_AFFINE) {
    call->reads[0] = wt_unary_derives_from_output(call->op->variant) ? WT_OUTPUT : WT_INPUT(0);
  }
  return true;
}

static int forward_tiles(const wt_call *call) {
  return call->fusion.delegates == WT_DELEGATES_FORWARD && call->out.data == wt_in(call, 0) ? 0 : wt_output_tiles(call);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *out = (float *)call->out.data + run.first;
  if (call->fusion.delegates == WT_DELEGATES_FORWARD) {
    wt_copy_strided(out, 1, wt_in(call, 0) + run.first, 1, run.count);
  } else {
    wt_unary_forward(out, wt_in(call, 0) + run.first, wt_unary_of(call), run.count);
  }
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  const float *kept = call->d_out; // any run of the right length, for a function that needs none
  if (call->reads[0]) {
    kept = call->reads[0] == WT_OUTPUT ? call->out.data : wt_in(call, 0);
  }
  wt_unary_backward(call->d_in[0] + run.first, call->d_out + run.first, kept + run.first, wt_unary_of(call), run.count);
}

const wt_rules WT_UNARY_RULES = {
    .min_inputs = 1,
    .max_inputs = 1,
    .differentiable = WT_INPUT(0),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
