// What a program tells of its instructions, for profiles.
#include "backend/program.h"

void wt_program_start_timing(wt_program *program) {
  program->is_timed = true;
}

// An op's products are of its first two inputs, and the gradient of either takes as many again.
static double products_of(const wt_call *call, const wt_instruction *instruction) {
  if (instruction->kind == WT_BACKWARD) {
    return call->products * ((instruction->d_in[0] != WT_NO_BUFFER) + (instruction->d_in[1] != WT_NO_BUFFER));
  }
  return instruction->kind == WT_GRADIENT_SUM ? 0 : call->products;
}

const wt_timing *wt_program_timing(wt_program *program, int index) {
  const wt_plan *plan = &program->plan;
  if (index >= plan->instruction_count) {
    return NULL;
  }
  const wt_instruction *instruction = &plan->instructions[index];
  const wt_call *call = &plan->calls[instruction->value];
  program->timing = (wt_timing){
      .milliseconds = instruction->milliseconds,
      .products = products_of(call, instruction),
      .pass = instruction->kind,
      .layer = call->name,
      .op = instruction->kind == WT_GRADIENT_SUM ? "add" : call->op->name,
  };
  return &program->timing;
}
