#include "graph/fusion.h"

#include "graph/padding.h"
#include "graph/prefix.h"
#include "ops/families.h"

#include <stdlib.h>

enum {
  NO_READER = 0, // no node is the first value
  MANY_READERS = -1,
};

typedef struct {
  wt_value *values;
  wt_call *calls; // what the shape rules say of the values before fusion
  int *readers;
} rewrite;

static void find_readers(const wt_graph *graph, int *readers) {
  for (int index = 0; index < graph->count; index++) {
    for (int i = 0; i < graph->values[index].input_count; i++) {
      const int input = graph->values[index].inputs[i];
      readers[input] = readers[input] == NO_READER && i == 0 ? index : MANY_READERS;
    }
  }
  for (int i = 0; i < graph->output_count; i++) {
    readers[graph->outputs[i]] = MANY_READERS;
  }
}

// Whether only one node reads the value, and as its first input.
static bool has_one_reader(const rewrite *state, int value) {
  return state->readers[value] > NO_READER;
}

static bool offers(const rewrite *state, int node, unsigned absorbing) {
  return (state->calls[node].absorbs & absorbing) != 0;
}

// If the node's first input is a resize or a pad that nothing else reads, the node reads that op's input instead.
// Returns that op's settings.
static const wt_absorbed *skip_resampling(const rewrite *state, int index, int variant) {
  wt_value *node = &state->values[index];
  const int before = node->inputs[0];
  const wt_op *op = state->values[before].op;
  if (!op || op->rules != &WT_RESAMPLING_RULES || op->variant != variant || !has_one_reader(state, before)) {
    return NULL;
  }
  const wt_absorbed *settings = &state->calls[before].fusion;
  const bool is_zero_padding = variant == WT_PAD && wt_pads_with_zeros(&settings->padding);
  if (!offers(state, index, is_zero_padding ? WT_ABSORBS_ZERO_PADDING : WT_ABSORBS_RESAMPLING)) {
    return NULL;
  }
  node->inputs[0] = state->values[before].inputs[0];
  state->values[before].fused_into = index;
  return settings;
}

static void absorb_resampling(const rewrite *state, int index) {
  const wt_absorbed *pad = skip_resampling(state, index, WT_PAD);
  const wt_absorbed *resize = skip_resampling(state, index, WT_RESIZE);
  if (pad) {
    state->values[index].fusion.padding = pad->padding;
  }
  if (resize) {
    state->values[index].fusion.resizing = resize->resizing;
  }
}

// The convolution moves to the norm's place, which is after the norm's weights. Where a gradient passes through a
// frozen norm there is nothing to gain: it works in place both ways, and keeps no activation.
static void fold_norm(const rewrite *state, int index) {
  const wt_value norm = state->values[index];
  const int before = norm.inputs[0];
  const wt_call *call = &state->calls[index];
  wt_value *host = &state->values[before];
  if (!has_one_reader(state, before) || !offers(state, before, WT_ABSORBS_FROZEN_NORM) || call->mixes_samples ||
      wt_wants_any_gradient(call)) {
    return;
  }
  wt_value *moved = &state->values[index];
  *moved = *host;
  moved->fused_into = before;
  moved->fusion.norm_inputs = norm.input_count - 1;
  moved->fusion.norm_epsilon = call->settings.norm.epsilon;
  for (int i = 1; i < norm.input_count; i++) {
    moved->inputs[moved->input_count++] = norm.inputs[i];
  }
  state->calls[index].absorbs = WT_ABSORBS_ACTIVATION;
}

static void hand_over(const rewrite *state, int index, int host, wt_delegation how_much) {
  const int host_layer = state->values[host].fused_into;
  state->values[index].fused_into = host_layer == WT_NOT_FUSED ? host : host_layer;
  state->values[index].fusion.delegates = how_much;
}

static void fuse_activation(const rewrite *state, int index) {
  const wt_call *call = &state->calls[index];
  const wt_unary function = call->settings.unary;
  const int before = state->values[index].inputs[0];
  const int after = state->readers[index];
  const bool is_relu = function.kind == WT_RELU;
  const bool is_ending = is_relu || function.kind == WT_HARD_SWISH;
  if (is_relu && has_one_reader(state, index) && offers(state, after, WT_ABSORBS_RELU_BEFORE)) {
    state->values[after].fusion.rectifies = true;
    hand_over(state, index, after, WT_DELEGATES_ALL);
  } else if (is_ending && has_one_reader(state, before) && offers(state, before, WT_ABSORBS_ENDING)) {
    state->values[before].fusion.ending = is_relu ? WT_ENDS_IN_RELU : WT_ENDS_IN_HARD_SWISH;
    hand_over(state, index, before, WT_DELEGATES_ALL);
  } else if (has_one_reader(state, before) && offers(state, before, WT_ABSORBS_ACTIVATION) &&
             !(wt_wants_any_gradient(call) && call->reads[0] == WT_INPUT(0))) {
    state->values[before].fusion.activates = true;
    state->values[before].fusion.activation = function;
    hand_over(state, index, before, wt_wants_any_gradient(call) ? WT_DELEGATES_FORWARD : WT_DELEGATES_ALL);
  }
}

static bool rewrite_all(const rewrite *state, const wt_graph *graph, bool training, wt_status *status) {
  for (int i = 0; i < graph->count; i++) {
    if (!wt_graph_infer(graph, i, (wt_extent){1, graph->probe.length, training}, state->calls, status)) {
      return false;
    }
  }
  find_readers(graph, state->readers);
  wt_mark_padding(state->values, state->calls, graph);
  wt_mark_prefixes(state->values, state->calls, graph->count);
  for (int i = 0; i < graph->count; i++) {
    const wt_rules *rules = graph->values[i].op ? graph->values[i].op->rules : NULL;
    if (rules == &WT_BATCH_NORM_RULES) {
      fold_norm(state, i);
    } else if (rules == &WT_UNARY_RULES) {
      fuse_activation(state, i);
    } else if (rules) {
      absorb_resampling(state, i);
    }
  }
  return true;
}

bool wt_graph_fuse(wt_graph *fused, const wt_graph *graph, bool training, wt_status *status) {
  *fused = *graph;
  fused->values = wt_allocate((graph->count + 1.0) * sizeof(wt_value), "a program", status);
  for (int i = 0; fused->values && i < graph->count; i++) {
    fused->values[i] = graph->values[i];
  }
  if (!fused->values || graph->keeps_ops_apart) {
    return fused->values != NULL;
  }
  const rewrite state = {
      .values = fused->values,
      .calls = wt_allocate((graph->count + 1.0) * sizeof(wt_call), "a program", status),
      .readers = wt_allocate((graph->count + 1.0) * sizeof(int), "a program", status),
  };
  const bool succeeded = state.calls && state.readers && rewrite_all(&state, graph, training, status);
  free(state.calls);
  free(state.readers);
  return succeeded;
}

bool wt_graph_list_fusions(const wt_graph *graph, bool training, int *hosts, wt_status *status) {
  wt_graph fused;
  const bool succeeded = wt_graph_fuse(&fused, graph, training, status);
  for (int i = 0; succeeded && i < graph->count; i++) {
    hosts[i] = fused.values[i].fused_into;
  }
  free(fused.values);
  return succeeded;
}

void wt_graph_keep_ops_apart(wt_graph *graph) {
  graph->keeps_ops_apart = true;
}
