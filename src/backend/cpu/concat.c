// Concatenation, as copies of runs.
#include "backend/cpu/op.h"
#include "kernels_simd/vector.h"

// Everything from the axis inwards is one row, and each input has its own stretch of it.
typedef struct {
  int row_size;
  int stretches[WT_MAX_INPUTS];
} plan;

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  plan *rows = (plan *)needs->plan;
  for (int i = 0; i < call->node->input_count; i++) {
    const wt_shape *part = &call->in[i].shape;
    rows->stretches[i] = wt_shape_span(part, call->node->settings.concat_axis, part->rank);
    rows->row_size += rows->stretches[i];
  }
}

// A run of the output that comes from one input.
typedef struct {
  int input;
  int input_offset;
  int count;
} source;

static source source_at(const wt_cpu_call *call, int offset, int end) {
  const plan *rows = (const plan *)call->schedule->plan;
  int input = 0;
  int within = offset % rows->row_size;
  while (within >= rows->stretches[input]) {
    within -= rows->stretches[input++];
  }
  const int stretch = rows->stretches[input];
  return (source){input, offset / rows->row_size * stretch + within, wt_min(stretch - within, end - offset)};
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int offset = run.first; offset < run.first + run.count;) {
    const source from = source_at(call, offset, run.first + run.count);
    wt_copy_strided((float *)call->out.data + offset, 1, wt_in(call, from.input) + from.input_offset, 1, from.count);
    offset += from.count;
  }
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int offset = run.first; offset < run.first + run.count;) {
    const source from = source_at(call, offset, run.first + run.count);
    if (call->d_in[from.input]) {
      wt_copy_strided(call->d_in[from.input] + from.input_offset, 1, call->d_out + offset, 1, from.count);
    }
    offset += from.count;
  }
}

const wt_cpu_op WT_CPU_CONCAT = {
    .rules = &WT_CONCAT_RULES,
    .schedule = schedule,
    .forward = {{wt_output_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
