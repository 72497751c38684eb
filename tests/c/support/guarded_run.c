#include "tests/c/support/guarded_run.h"

#include "backend/cpu/op.h"
#include "tests/c/support/check.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

// The CPU, with a `run` that prepares each instruction.
typedef struct {
  wt_backend backend;
  const wt_program *program;
  tile_order order;
  int instruction;
} guard;

// The phases of the pass under way, while reversed ones stand in for them.
static const wt_phase *own_phases;

static void open_buffer(const wt_program *program, int number) {
  const wt_buffer *buffers = program->plan.buffers;
  if (number == WT_NO_BUFFER || buffers[number].value >= 0) {
    return;
  }
  const wt_buffer *buffer = &buffers[number];
  char *start = (char *)program->arena + (size_t)buffers[buffer->host].offset;
  __asan_unpoison_memory_region(start, (size_t)buffer->bytes);
  if (buffer->first == program->instruction && buffer->host == number) {
    memset(start, 0xFF, (size_t)buffer->bytes);
  }
}

static void open_only_declared_buffers(const wt_program *program) {
  const wt_instruction *instruction = &program->plan.instructions[program->instruction];
  __asan_poison_memory_region(program->arena, (size_t)program->arena_bytes);
  for (int i = 0; i < WT_MAX_INPUTS; i++) {
    open_buffer(program, instruction->in[i]);
    open_buffer(program, instruction->d_in[i]);
  }
  open_buffer(program, instruction->out);
  open_buffer(program, instruction->d_out);
  open_buffer(program, instruction->saved);
  open_buffer(program, instruction->work);
}

static void run_reversed(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_phase *phase = &own_phases[call->phase];
  phase->run(call, phase->count(call) - 1 - tile, scratch);
}

static wt_outcome run(const wt_backend *backend, wt_dispatch *dispatch, const wt_executor *executor, double deadline) {
  guard *state = (guard *)backend;
  if (state->instruction != state->program->instruction) {
    state->instruction = state->program->instruction;
    open_only_declared_buffers(state->program);
  }
  const wt_op_schedule *own = dispatch->schedule;
  const wt_cpu_op *op = own->implementation;
  const bool is_backward = dispatch->pass == WT_BACKWARD;
  own_phases = is_backward ? op->backward : op->forward;

  wt_cpu_op reordered = *op;
  wt_phase *phases = is_backward ? reordered.backward : reordered.forward;
  for (int i = 0; state->order == TILES_REVERSED && i < WT_MAX_PHASES && phases[i].run; i++) {
    phases[i].run = run_reversed;
  }
  wt_op_schedule schedule = *own;
  schedule.implementation = &reordered;
  dispatch->schedule = &schedule;
  const wt_outcome outcome = wt_cpu_backend()->run(backend, dispatch, executor, deadline);
  dispatch->schedule = own;
  return outcome;
}

static void poison_scratch(void *context, int thread, float *scratch) {
  memset(scratch, 0xFF, WT_SCRATCH_FLOATS * sizeof(float));
}

void run_guarded(wt_program *program, tile_order order) {
  static wt_pool *pool;
  pool = pool ? pool : wt_pool_create(1, &last_status);
  CHECK(pool);
  wt_pool_run(pool, poison_scratch, NULL, false);

  guard state = {*wt_cpu_backend(), program, order, -1};
  state.backend.run = run;
  program->backend = &state.backend;
  wt_executor *executor = wt_executor_create(pool, NULL, NULL, &last_status);
  wt_outcome outcome = WT_PAUSED;
  while (outcome == WT_PAUSED) {
    outcome = wt_program_run(program, executor, order == TILES_REVERSED ? AT_ONCE : NEVER);
  }
  CHECK(outcome == WT_DONE);
  program->backend = wt_cpu_backend();
  __asan_unpoison_memory_region(program->arena, (size_t)program->arena_bytes);
  wt_executor_destroy(executor);
}
