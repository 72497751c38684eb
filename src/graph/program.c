#include "graph/program.h"

#include "graph/fusion.h"

#include <math.h>
#include <stdlib.h>

// Planning again for each size costs little beside a step, and a smaller plan fits the arena of the largest.
static bool plan_for(wt_program *program, wt_extent extent, double bytes, wt_status *status) {
  wt_plan *plan = &program->plan;
  if (extent.batch < 1 || plan->graph->output_count == 0) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "A program needs an output, and a batch of at least 1.");
  }
  program->extent.batch = 0; // until the plan is whole
  if (!wt_plan_within(plan, extent, bytes, status)) {
    return false;
  }
  program->extent = extent;
  return true;
}

wt_program *wt_program_compile(const wt_graph *graph, bool training, int batch, int length, wt_status *status) {
  wt_program *program = wt_allocate(sizeof *program, "a program", status);
  if (!program) {
    return NULL;
  }
  wt_plan *plan = &program->plan;
  plan->graph = &program->fused;
  plan->calls = wt_allocate((double)graph->count * sizeof(wt_call), "a program", status);
  plan->placements = wt_allocate((double)graph->count * sizeof(wt_placement), "a program", status);
  plan->cut_points = wt_allocate((double)graph->count * sizeof(wt_cut_point), "a program", status);
  if (!wt_graph_fuse(&program->fused, graph, training, status) || !plan->calls || !plan->placements ||
      !plan->cut_points || !plan_for(program, (wt_extent){batch, length, training}, INFINITY, status)) {
    wt_program_destroy(program);
    return NULL;
  }
  program->arena_bytes = plan->arena_bytes;
  return program;
}

void wt_program_destroy(wt_program *program) {
  if (!program) {
    return;
  }
  free(program->fused.values);
  free(program->plan.calls);
  free(program->plan.placements);
  free(program->plan.instructions);
  free(program->plan.buffers);
  free(program->plan.order);
  free(program->plan.cut_points);
  free(program->arena_owner ? NULL : program->arena);
  free(program);
}

double wt_program_bytes(const wt_program *program) {
  return program->arena_bytes;
}

bool wt_program_limit(wt_program *program, int piece, double bytes, wt_status *status) {
  wt_extent extent = program->extent;
  if (piece < extent.batch) {
    program->piece = extent.batch = piece;
  }
  program->is_limited = true;
  const bool is_planned = plan_for(program, extent, bytes, status);
  program->arena_bytes = program->plan.arena_bytes;
  return is_planned;
}

const char *wt_program_unsplittable_layer(const wt_program *program) {
  const wt_plan *plan = &program->plan;
  for (int i = 0; i < plan->instruction_count; i++) {
    const wt_call *call = &plan->calls[plan->instructions[i].value];
    if (call->mixes_samples) {
      return call->name;
    }
  }
  return NULL;
}

void wt_program_share_arena(wt_program *program, wt_program *owner) {
  program->arena_owner = owner;
  program->arena_bytes = 0;
}

bool wt_program_reserve(wt_program *program, double bytes, wt_status *status) {
  wt_program *owner = program->arena_owner ? program->arena_owner : program;
  if (bytes > owner->arena_bytes) {
    free(owner->arena);
    owner->arena = NULL;
    owner->arena_bytes = bytes;
  }
  if (!owner->arena) {
    owner->arena = wt_allocate_tensor(owner->arena_bytes, "the activations", status);
  }
  program->arena = owner->arena;
  return program->arena ||
         wt_fail(status, WT_OUT_OF_MEMORY,
                 "There is no memory for the %.0f MB that a batch of %d needs. Use a smaller batchSize, with "
                 "accumulate if the update should stay the same.",
                 owner->arena_bytes / 1e6, program->extent.batch);
}

// Address 0 is ordinary memory in wasm, so a weight with no data would give wrong numbers and no trap.
static bool check_weights(const wt_plan *plan, wt_status *status) {
  for (int i = 0; i < plan->graph->count; i++) {
    const wt_parameter *parameter = plan->graph->values[i].parameter;
    if (parameter && !parameter->data && plan->placements[i].is_live) {
      return wt_fail(status, WT_INVALID_ARGUMENT, "The weight \"%s\" has no values yet.", parameter->name);
    }
  }
  return true;
}

bool wt_program_begin(wt_program *program, int batch, int length, wt_batch_context context, wt_status *status) {
  const wt_extent extent = {batch, length, program->extent.training};
  const bool is_planned = batch == program->extent.batch && length == program->extent.length;
  if ((!is_planned && !plan_for(program, extent, program->is_limited ? program->arena_bytes : INFINITY, status)) ||
      !check_weights(&program->plan, status) || !wt_program_reserve(program, program->plan.arena_bytes, status)) {
    return false;
  }
  program->context = context;
  program->instruction = 0;
  program->call = NULL;
  return true;
}

static void *address_of(const wt_program *program, int number) {
  if (number == WT_NO_BUFFER) {
    return NULL;
  }
  const wt_buffer *buffer = &program->plan.buffers[number];
  if (buffer->value < 0) {
    return program->arena + (size_t)program->plan.buffers[buffer->host].offset;
  }
  const wt_value *owner = &program->plan.graph->values[buffer->value];
  if (!owner->parameter) {
    return owner->tensor.data;
  }
  // A training step changes a copy of the state, which only its update makes real.
  const wt_parameter *parameter = owner->parameter;
  const bool is_staged = program->extent.training && parameter->is_state && wt_parameter_is_trainable(parameter);
  return is_staged ? parameter->pending : parameter->data;
}

static wt_call *sum_call(wt_program *program, int value) {
  const wt_tensor gradient = {.shape = program->plan.calls[value].out.shape};
  program->sum = (wt_call){.op = wt_op_find("add"), .name = "gradient", .input_count = 2, .in = {gradient, gradient}};
  wt_status cannot_fail;
  wt_op_infer(&program->sum, &cannot_fail);
  return &program->sum;
}

static void run_tile(void *context, int tile, float *scratch) {
  const wt_program *program = context;
  program->phases[program->phase].run(program->call, tile, scratch);
}

// Returns false past the instruction's last phase.
static bool enter_phase(wt_program *program, int phase) {
  if (phase == WT_MAX_PHASES || !program->phases[phase].run) {
    return false;
  }
  program->phase = program->call->phase = phase;
  program->job = (wt_job){run_tile, program, program->phases[phase].count(program->call), 0};
  return true;
}

static void enter_instruction(wt_program *program) {
  const wt_instruction *instruction = &program->plan.instructions[program->instruction];
  wt_call *call = instruction->kind == WT_SUM_GRADIENTS ? sum_call(program, instruction->value)
                                                        : &program->plan.calls[instruction->value];
  for (int i = 0; i < WT_MAX_INPUTS; i++) {
    call->in[i].data = address_of(program, instruction->in[i]);
    call->d_in[i] = address_of(program, instruction->d_in[i]);
  }
  call->out.data = address_of(program, instruction->out);
  call->d_out = address_of(program, instruction->d_out);
  call->saved = address_of(program, instruction->saved);
  call->work = address_of(program, instruction->work);
  call->context = &program->context;
  program->call = call;
  program->phases = instruction->kind == WT_BACKWARD ? call->backward : call->forward;
  if (instruction->kind == WT_RECOMPUTE && call->repeat) {
    program->phases = call->repeat;
  }
  call->round = 0;
  enter_phase(program, 0);
}

// Returns false past the instruction's last round.
static bool enter_next_round(wt_program *program) {
  wt_call *call = program->call;
  const bool is_backward = program->plan.instructions[program->instruction].kind == WT_BACKWARD;
  return ++call->round < (is_backward ? call->backward_rounds : call->forward_rounds) && enter_phase(program, 0);
}

static wt_outcome meet_replicas(const wt_program *program) {
  const wt_phase *phase = &program->phases[program->phase];
  const wt_batch_context *context = &program->context;
  const bool has_partials = context->combine && phase->partials && program->job.count > 0;
  return has_partials ? context->combine(context->combiner, phase->partials(program->call)) : WT_DONE;
}

wt_outcome wt_program_run(wt_program *program, const wt_executor *executor, double deadline) {
  while (program->instruction < program->plan.instruction_count) {
    if (!program->call) {
      enter_instruction(program);
    }
    const double start = program->is_timed ? wt_now() : 0;
    const wt_outcome outcome = wt_executor_run(executor, &program->job, deadline);
    if (program->is_timed) {
      program->plan.instructions[program->instruction].milliseconds += wt_now() - start;
    }
    if (outcome != WT_DONE) {
      return outcome;
    }
    const wt_outcome meeting = meet_replicas(program);
    if (meeting != WT_DONE) {
      return meeting;
    }
    if (!enter_phase(program, program->phase + 1) && !enter_next_round(program)) {
      program->call = NULL;
      program->instruction++;
    }
  }
  return WT_DONE;
}

void *wt_program_input(const wt_program *program, int value) {
  return address_of(program, program->plan.placements[value].buffer);
}

float *wt_program_seed(const wt_program *program) {
  return address_of(program, program->plan.seed);
}

const float *wt_program_gradient(const wt_program *program, const wt_parameter *parameter) {
  const wt_graph *graph = program->plan.graph;
  for (int i = 0; i < graph->count; i++) {
    if (graph->values[i].parameter == parameter) {
      return address_of(program, program->plan.placements[i].gradient);
    }
  }
  return NULL;
}

const float *wt_program_output(const wt_program *program, int output) {
  const wt_graph *graph = program->plan.graph;
  return output < graph->output_count ? wt_program_input(program, graph->outputs[output]) : NULL;
}

const wt_shape *wt_program_output_shape(const wt_program *program, int output) {
  return &program->plan.calls[program->plan.graph->outputs[output]].out.shape;
}
