// The walk goes from the outputs back. A value's padding is unneeded until a reader turns up that needs it.
#include "graph/padding.h"

static bool is_sequence(const wt_shape *shape) {
  return shape->batch > 0 && shape->rank == 2;
}

// The graph's input that holds the op's mask, or -1 if the mask is computed, or is not one value for each of `rows`.
static int find_mask(const wt_value *values, const wt_call *calls, int node, const wt_shape *rows) {
  int source = values[node].inputs[calls[node].padding.mask];
  while (calls[source].is_view) {
    source = values[source].inputs[0];
  }
  const bool fits = wt_sample_size(&calls[source].out.shape) == rows->dims[0];
  return values[source].kind == WT_VALUE_INPUT && fits ? source : -1;
}

static bool does_without_padding(wt_value *values, const wt_call *calls, int node, int input) {
  const wt_call *call = &calls[node];
  const wt_shape *rows = &call->in[input].shape;
  const int mask = call->padding.masked & WT_INPUT(input) ? find_mask(values, calls, node, rows) : -1;
  if (mask >= 0) {
    values[mask].is_mask = true;
    return true;
  }
  const bool keeps_order = (call->padding.in_order & WT_INPUT(input)) && rows->dims[0] == call->out.shape.dims[0];
  return call->padding.takes_first_row || (keeps_order && values[node].fusion.skips_padding);
}

void wt_mark_padding(wt_value *values, const wt_call *calls, const wt_graph *graph) {
  for (int i = 0; i < graph->count; i++) {
    values[i].fusion.skips_padding = is_sequence(&calls[i].out.shape);
  }
  for (int i = 0; i < graph->output_count; i++) {
    values[graph->outputs[i]].fusion.skips_padding = false;
  }
  for (int node = graph->count; node-- > 0;) {
    for (int i = 0; i < values[node].input_count; i++) {
      wt_absorbed *input = &values[values[node].inputs[i]].fusion;
      input->skips_padding = input->skips_padding && does_without_padding(values, calls, node, i);
    }
  }
}

static bool counts(const wt_tensor *mask, const void *values, int index) {
  return mask->dtype == WT_INT32 ? ((const int32_t *)values)[index] >= 0 : ((const float *)values)[index] != 0;
}

void wt_lengthen_to_mask(int *lengths, const wt_tensor *mask, const void *values) {
  const int size = wt_sample_size(&mask->shape);
  for (int sample = 0; sample < mask->shape.batch; sample++) {
    int length = size;
    while (length > lengths[sample] && !counts(mask, values, sample * size + length - 1)) {
      length--;
    }
    lengths[sample] = wt_max(lengths[sample], length);
  }
}
