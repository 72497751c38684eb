// Joins tensors along one `axis` of the sample.
#include "kernels_simd/vector.h"
#include "ops/families.h"

// Everything from the axis inwards is one row, and each input has its own stretch of it.
typedef struct {
  int row_size;
  int stretches[WT_MAX_INPUTS];
} plan;

static bool shape(wt_call *call, wt_status *status) {
  int axis = 0;
  if (!wt_read_axis(call, wt_attribute_or(call, "axis", -1), &axis, status)) {
    return false;
  }
  const wt_shape *first = &call->in[0].shape;
  plan *rows = (plan *)call->plan;
  call->out.shape = *first;
  call->out.shape.dims[axis] = 0;
  for (int i = 0; i < call->input_count; i++) {
    const wt_shape *part = &call->in[i].shape;
    wt_shape expected = *first;
    expected.dims[axis] = part->dims[axis];
    if (!wt_shape_equal(part, &expected)) {
      return wt_reject(call, status, "cannot join the shapes %s and %s", wt_shape_describe(first).text,
                       wt_shape_describe(part).text);
    }
    call->out.shape.dims[axis] += part->dims[axis];
    if (!wt_shape_check(&call->out.shape, call->name, status)) {
      return false;
    }
    rows->stretches[i] = wt_shape_span(part, axis, part->rank);
    rows->row_size += rows->stretches[i];
  }
  return true;
}

// A run of the output that comes from one input.
typedef struct {
  int input;
  int input_offset;
  int count;
} source;

static source source_at(const wt_call *call, int offset, int end) {
  const plan *rows = (const plan *)call->plan;
  int input = 0;
  int within = offset % rows->row_size;
  while (within >= rows->stretches[input]) {
    within -= rows->stretches[input++];
  }
  const int stretch = rows->stretches[input];
  return (source){input, offset / rows->row_size * stretch + within, wt_min(stretch - within, end - offset)};
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int offset = run.first; offset < run.first + run.count;) {
    const source from = source_at(call, offset, run.first + run.count);
    wt_copy_strided((float *)call->out.data + offset, 1, wt_in(call, from.input) + from.input_offset, 1, from.count);
    offset += from.count;
  }
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_range run = wt_element_tile(&call->out.shape, tile);
  for (int offset = run.first; offset < run.first + run.count;) {
    const source from = source_at(call, offset, run.first + run.count);
    if (call->d_in[from.input]) {
      wt_copy_strided(call->d_in[from.input] + from.input_offset, 1, call->d_out + offset, 1, from.count);
    }
    offset += from.count;
  }
}

const wt_rules WT_CONCAT_RULES = {
    .min_inputs = 1,
    .max_inputs = WT_MAX_INPUTS,
    .differentiable = ~0U,
    .shape = shape,
    .forward = {{wt_output_tiles, forward}},
    .backward = {{wt_output_tiles, backward}},
};
