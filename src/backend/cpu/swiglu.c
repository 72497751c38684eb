// SwiGLU, along runs of elements.
#include "backend/cpu/op.h"
#include "kernels_simd/elementwise.h"

enum {
  GATE,
  UP
};

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  wt_swiglu_forward((float *)call->out.data + run.first, wt_in(call, GATE) + run.first, wt_in(call, UP) + run.first,
                    run.count);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *d_gate = call->d_in[GATE] ? call->d_in[GATE] + run.first : NULL;
  float *d_up = call->d_in[UP] ? call->d_in[UP] + run.first : NULL;
  wt_swiglu_backward(d_gate, d_up, call->d_out + run.first, wt_in(call, GATE) + run.first, wt_in(call, UP) + run.first,
                     run.count);
}

const wt_cpu_op WT_CPU_SWIGLU = {
    .rules = &WT_SWIGLU_RULES,
    .in_place = WT_INPUT(GATE) | WT_INPUT(UP),
    .gradient_in_place = WT_INPUT(GATE),
    .forward = {{wt_output_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
