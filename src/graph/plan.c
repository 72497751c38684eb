// The forward half of a plan.
#include "graph/plan.h"

// Besides a gradient for each input: an output, saved values and work memory.
enum {
  MOST_BUFFERS_AT_ONCE = WT_MAX_INPUTS + 3
};

static bool reserve_buffers(wt_plan *plan, wt_status *status) {
  const int needed = plan->buffer_count + MOST_BUFFERS_AT_ONCE;
  return wt_reserve((void *)&plan->buffers, &plan->buffer_capacity, needed, sizeof(wt_buffer), status);
}

wt_instruction *wt_plan_emit(wt_plan *plan, wt_pass kind, int value, wt_status *status) {
  if (!reserve_buffers(plan, status) || !wt_reserve((void *)&plan->instructions, &plan->instruction_capacity,
                                                    plan->instruction_count + 1, sizeof(wt_instruction), status)) {
    return NULL;
  }
  wt_instruction *instruction = &plan->instructions[plan->instruction_count++];
  *instruction = (wt_instruction){
      .kind = kind,
      .value = value,
      .out = WT_NO_BUFFER,
      .saved = WT_NO_BUFFER,
      .work = WT_NO_BUFFER,
      .d_out = WT_NO_BUFFER,
  };
  for (int i = 0; i < WT_MAX_INPUTS; i++) {
    instruction->in[i] = WT_NO_BUFFER;
    instruction->d_in[i] = WT_NO_BUFFER;
  }
  return instruction;
}

static int add_buffer(wt_plan *plan, double bytes, int first, int value) {
  const int buffer = plan->buffer_count++;
  plan->buffers[buffer] = (wt_buffer){.bytes = bytes, .first = first, .last = first, .value = value, .host = buffer};
  return buffer;
}

int wt_plan_write(wt_plan *plan, double bytes) {
  return bytes > 0 ? add_buffer(plan, bytes, plan->instruction_count - 1, -1) : WT_NO_BUFFER;
}

int wt_plan_read(wt_plan *plan, int buffer) {
  if (buffer != WT_NO_BUFFER) {
    plan->buffers[buffer].last = wt_max(plan->buffers[buffer].last, plan->instruction_count - 1);
  }
  return buffer;
}

int wt_plan_read_value(wt_plan *plan, int value) {
  return wt_plan_read(plan, plan->placements[plan->placements[value].source].buffer);
}

static void mark_live(wt_plan *plan) {
  const wt_graph *graph = plan->graph;
  for (int i = 0; i < graph->count; i++) {
    plan->placements[i] = (wt_placement){
        .source = i,
        .buffer = WT_NO_BUFFER,
        .saved = WT_NO_BUFFER,
        .gradient = WT_NO_BUFFER,
        .column_factor = WT_NO_BUFFER,
    };
  }
  for (int i = 0; i < graph->output_count; i++) {
    plan->placements[graph->outputs[i]].is_live = true;
  }
  for (int index = graph->count; index-- > 0;) {
    for (int i = 0; plan->placements[index].is_live && i < graph->values[index].input_count; i++) {
      wt_placement *input = &plan->placements[graph->values[index].inputs[i]];
      input->is_live = true;
      input->readers++;
    }
  }
}

// No shape rule checks this, because graphs are probed at a length of their own.
static bool check_length(const wt_call *call, wt_status *status) {
  const int longest = call->sequence.longest;
  const int length = call->out.shape.dims[0];
  return longest == 0 || length <= longest ||
         wt_reject(call, status, "has %d positions, too few for a sequence of %d. Shorten the sequence", longest,
                   length);
}

static bool emit_forward(wt_plan *plan, int index, wt_pass kind, wt_status *status) {
  const wt_value *node = &plan->graph->values[index];
  const wt_call *call = &plan->calls[index];
  wt_placement *placement = &plan->placements[index];
  wt_instruction *instruction = wt_plan_emit(plan, kind, index, status);
  if (!instruction) {
    return false;
  }
  for (int i = 0; i < node->input_count; i++) {
    instruction->in[i] = wt_plan_read_value(plan, node->inputs[i]);
  }
  instruction->out = placement->buffer = wt_plan_write(plan, wt_tensor_bytes(&call->out));
  if (kind == WT_RECOMPUTE && call->runs_once) {
    instruction->saved = wt_plan_read(plan, placement->saved);
    return true;
  }
  instruction->saved = placement->saved = wt_plan_write(plan, plan->schedules[index].saved_bytes);
  instruction->work = wt_plan_write(plan, plan->schedules[index].forward_work_bytes);
  return true;
}

bool wt_plan_recompute(wt_plan *plan, int value, wt_status *status) { // NOLINT(misc-no-recursion): within one segment
  const int source = plan->placements[value].source;
  if (!plan->placements[source].is_dropped) {
    return true;
  }
  plan->placements[source].is_dropped = false;
  const wt_value *node = &plan->graph->values[source];
  for (int i = 0; i < node->input_count; i++) {
    if (!wt_plan_recompute(plan, node->inputs[i], status)) {
      return false;
    }
  }
  return emit_forward(plan, source, WT_RECOMPUTE, status);
}

static bool place_value(wt_plan *plan, int index, wt_status *status) {
  const wt_value *value = &plan->graph->values[index];
  const wt_call *call = &plan->calls[index];
  wt_placement *placement = &plan->placements[index];
  if (value->kind != WT_VALUE_NODE) {
    if (!reserve_buffers(plan, status)) {
      return false;
    }
    const int owner = value->kind == WT_VALUE_INPUT ? -1 : index;
    placement->buffer = add_buffer(plan, wt_tensor_bytes(&call->out), WT_BEFORE_START, owner);
    return true;
  }
  if (call->is_view) {
    placement->source = plan->placements[value->inputs[0]].source;
    placement->buffer = plan->placements[placement->source].buffer;
    return true;
  }
  wt_op_schedule *schedule = &plan->schedules[index];
  *schedule = (wt_op_schedule){0};
  return plan->schedule(plan->backend, call, schedule, status) && emit_forward(plan, index, WT_FORWARD, status);
}

bool wt_plan_forward(wt_plan *plan, wt_extent extent, wt_status *status) {
  const wt_graph *graph = plan->graph;
  plan->instruction_count = 0;
  plan->buffer_count = 0;
  mark_live(plan);
  for (int i = 0; i < graph->count; i++) {
    if (plan->placements[i].is_live && !(wt_graph_infer(graph, i, extent, plan->calls, status) &&
                                         check_length(&plan->calls[i], status) && place_value(plan, i, status))) {
      return false;
    }
  }
  for (int i = 0; i < graph->output_count; i++) {
    plan->buffers[plan->placements[graph->outputs[i]].buffer].last = WT_PAST_END;
  }
  if (!reserve_buffers(plan, status)) {
    return false;
  }
  plan->seed =
      extent.training ? add_buffer(plan, (double)extent.batch * sizeof(float), WT_BEFORE_START, -1) : WT_NO_BUFFER;
  return true;
}
