// out = silu(gate) * up. As one op it keeps two tensors for the backward pass, where its parts would keep three.
#include "kernels_simd/elementwise.h"
#include "ops/families.h"

enum {
  GATE,
  UP
};

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *gate = &call->in[GATE].shape;
  const wt_shape *up = &call->in[UP].shape;
  call->out.shape = *gate;
  call->in_place = WT_INPUT(GATE) | WT_INPUT(UP);
  call->gradient_in_place = true;
  call->reads[GATE] = call->reads[UP] = WT_INPUT(GATE) | WT_INPUT(UP);
  return wt_shape_equal(gate, up) || wt_reject(call, status, "needs two inputs of one shape, not %s and %s",
                                               wt_shape_describe(gate).text, wt_shape_describe(up).text);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  wt_swiglu_forward((float *)call->out.data + run.first, wt_in(call, GATE) + run.first, wt_in(call, UP) + run.first,
                    run.count);
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *d_gate = call->d_in[GATE] ? call->d_in[GATE] + run.first : NULL;
  float *d_up = call->d_in[UP] ? call->d_in[UP] + run.first : NULL;
  wt_swiglu_backward(d_gate, d_up, call->d_out + run.first, wt_in(call, GATE) + run.first, wt_in(call, UP) + run.first,
                     run.count);
}

const wt_rules WT_SWIGLU_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(GATE) | WT_INPUT(UP),
    .shape = shape,
    .forward = {{wt_output_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
