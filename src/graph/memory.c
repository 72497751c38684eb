// Places a plan's buffers in one arena, so that those never alive together share memory.
#include "graph/plan.h"

#include <math.h>

enum {
  ALIGNMENT = 64
};

// Lets `output` take over the memory of `input`, if this instruction is the last to need that.
static bool overwrite(wt_plan *plan, int instruction, int output, int input) {
  if (output == WT_NO_BUFFER || plan->buffers[input].value >= 0 || plan->buffers[input].last != instruction) {
    return false;
  }
  const int host = plan->buffers[input].host;
  plan->buffers[output].host = host;
  plan->buffers[host].last = plan->buffers[output].last;
  return true;
}

// Takes the first of the chances that the op's schedule offers.
static void merge_in_place(wt_plan *plan, int index) {
  const wt_instruction *instruction = &plan->instructions[index];
  const wt_op_schedule *schedule = &plan->schedules[instruction->value];
  const bool is_backward = instruction->kind == WT_BACKWARD;
  const unsigned of_op = is_backward ? schedule->gradient_in_place : schedule->in_place;
  const unsigned chances = instruction->kind == WT_GRADIENT_SUM ? WT_INPUT(0) | WT_INPUT(1) : of_op;
  for (int i = 0; i < WT_MAX_INPUTS; i++) {
    const int output = is_backward ? instruction->d_in[i] : instruction->out;
    const int input = is_backward ? instruction->d_out : instruction->in[i];
    if ((chances & WT_INPUT(i)) && overwrite(plan, index, output, input)) {
      return;
    }
  }
}

// Lists the buffers that need memory of their own, largest first.
static int list_by_size(const wt_plan *plan) {
  int count = 0;
  for (int buffer = 0; buffer < plan->buffer_count; buffer++) {
    if (plan->buffers[buffer].value >= 0 || plan->buffers[buffer].host != buffer) {
      continue;
    }
    int place = count++;
    for (; place > 0 && plan->buffers[plan->order[place - 1]].bytes < plan->buffers[buffer].bytes; place--) {
      plan->order[place] = plan->order[place - 1];
    }
    plan->order[place] = buffer;
  }
  return count;
}

static double end_of(const wt_buffer *buffer) {
  return buffer->offset + ceil(buffer->bytes / ALIGNMENT) * ALIGNMENT;
}

// Puts order[placed] in the lowest gap among the buffers before it, which are kept in order of offset.
static void place_next(wt_plan *plan, int placed) {
  const int number = plan->order[placed];
  wt_buffer *buffer = &plan->buffers[number];
  buffer->offset = 0;
  for (int i = 0; i < placed; i++) {
    const wt_buffer *other = &plan->buffers[plan->order[i]];
    if (other->first > buffer->last || other->last < buffer->first) {
      continue;
    }
    if (other->offset >= end_of(buffer)) {
      break;
    }
    buffer->offset = fmax(buffer->offset, end_of(other));
  }
  int place = placed;
  for (; place > 0 && plan->buffers[plan->order[place - 1]].offset > buffer->offset; place--) {
    plan->order[place] = plan->order[place - 1];
  }
  plan->order[place] = number;
  plan->arena_bytes = fmax(plan->arena_bytes, end_of(buffer));
}

bool wt_plan_memory(wt_plan *plan, wt_status *status) {
  if (!wt_reserve((void *)&plan->order, &plan->order_capacity, plan->buffer_count, sizeof(int), status)) {
    return false;
  }
  for (int i = 0; i < plan->instruction_count; i++) {
    merge_in_place(plan, i);
  }
  const int count = list_by_size(plan);
  plan->arena_bytes = 0;
  for (int placed = 0; placed < count; placed++) {
    place_next(plan, placed);
  }
  return true;
}
