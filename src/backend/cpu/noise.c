// Dropout and random normal values.
#include "backend/cpu/op.h"
#include "base/random.h"
#include "kernels_simd/elementwise.h"

static void drop(const wt_cpu_call *call, float *out, const float *in, int tile) {
  const float rate = call->node->settings.dropout_rate;
  const int size = wt_sample_size(&call->out.shape);
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int at = run.first; at < run.first + run.count;) {
    const int count = wt_min(size - at % size, run.first + run.count - at);
    wt_dropout(out + at, in + at, rate, wt_sample_key(call->context, call->node, at / size), at % size, count);
    at += count;
  }
}

static void dropout_forward(const wt_cpu_call *call, int tile, float *scratch) {
  drop(call, call->out.data, wt_in(call, 0), tile);
}

static void dropout_backward(const wt_cpu_call *call, int tile, float *scratch) {
  drop(call, call->d_in[0], call->d_out, tile);
}

const wt_cpu_op WT_CPU_DROPOUT = {
    .rules = &WT_DROPOUT_RULES,
    .in_place = WT_INPUT(0),
    .gradient_in_place = WT_INPUT(0),
    .forward = {{wt_output_tiles, dropout_forward}},
    .backward = {{wt_output_tiles, dropout_backward}},
};

static void normal_forward(const wt_cpu_call *call, int tile, float *scratch) {
  const int size = wt_sample_size(&call->out.shape);
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  float *out = call->out.data;
  for (int at = run.first; at < run.first + run.count; at++) {
    out[at] = wt_random_normal(wt_sample_key(call->context, call->node, at / size), at % size);
  }
}

const wt_cpu_op WT_CPU_RANDOM_NORMAL = {
    .rules = &WT_RANDOM_NORMAL_RULES,
    .forward = {{wt_output_tiles, normal_forward}},
};
