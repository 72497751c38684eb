// Functions of one value, along runs of elements.
#include "backend/cpu/op.h"
#include "kernels_simd/elementwise.h"
#include "kernels_simd/vector.h"

static int forward_tiles(const wt_cpu_call *call) {
  return call->node->fusion.delegates == WT_DELEGATES_FORWARD && call->out.data == wt_in(call, 0)
             ? 0
             : wt_output_tiles(call);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *out = (float *)call->out.data + run.first;
  if (call->node->fusion.delegates == WT_DELEGATES_FORWARD) {
    wt_copy_strided(out, 1, wt_in(call, 0) + run.first, 1, run.count);
  } else {
    wt_unary_forward(out, wt_in(call, 0) + run.first, call->node->settings.unary, run.count);
  }
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  const float *kept = call->d_out; // any run of the right length, for a function that needs none
  if (call->node->reads[0]) {
    kept = call->node->reads[0] == WT_OUTPUT ? call->out.data : wt_in(call, 0);
  }
  wt_unary_backward(call->d_in[0] + run.first, call->d_out + run.first, kept + run.first, call->node->settings.unary,
                    run.count);
}

const wt_cpu_op WT_CPU_UNARY = {
    .rules = &WT_UNARY_RULES,
    .in_place = WT_INPUT(0),
    .gradient_in_place = WT_INPUT(0),
    .forward = {{forward_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
