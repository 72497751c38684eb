// Where a row depends only on the weights and on the ids up to its own, samples that start alike have the same first
// rows. Those are one function of the weights, so one sample may also carry their gradients for all.
#include "graph/prefix.h"

#include "ops/families.h"

static bool embeds_ids(const wt_value *values, const wt_call *call, int node) {
  const wt_tensor *ids = &call->in[0];
  return call->op->rules == &WT_EMBEDDING_RULES && values[values[node].inputs[0]].kind == WT_VALUE_INPUT &&
         ids->dtype == WT_INT32 && ids->shape.rank == 1;
}

static bool passes_prefix_on(const wt_value *values, const wt_call *call, int node) {
  for (int i = 0; i < call->input_count; i++) {
    const bool is_in_order = call->padding.in_order & WT_INPUT(i);
    if (call->in[i].shape.batch > 0 && !(is_in_order && values[values[node].inputs[i]].fusion.shares_prefix)) {
      return false;
    }
  }
  return call->out.shape.batch > 0 && call->out.shape.rank == 2 && !call->is_random;
}

void wt_mark_prefixes(wt_value *values, const wt_call *calls, int count) {
  for (int node = 0; node < count; node++) {
    if (!values[node].op) {
      continue;
    }
    const bool embeds = embeds_ids(values, &calls[node], node);
    if (embeds) {
      values[values[node].inputs[0]].is_ids = true;
    }
    values[node].fusion.shares_prefix = embeds || passes_prefix_on(values, &calls[node], node);
  }
}

int wt_common_prefix(const int32_t *ids, const wt_shape *shape, int most) {
  const int length = shape->dims[0];
  for (int sample = 0; sample < shape->batch; sample++) {
    int common = 0;
    while (common < wt_min(most, length) && ids[sample * length + common] == ids[common]) {
      common++;
    }
    most = common;
  }
  return most;
}
