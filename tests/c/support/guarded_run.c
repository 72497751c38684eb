#include "tests/c/support/guarded_run.h"

#include "tests/c/support/check.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

typedef struct {
  wt_program *program;
  tile_order order;
  int instruction;
  wt_job job; // the program's own, while a reversed one stands in for it
} guard;

static void open_buffer(const wt_program *program, int number) {
  const wt_buffer *buffers = program->plan.buffers;
  if (number == WT_NO_BUFFER || buffers[number].value >= 0) {
    return;
  }
  const wt_buffer *buffer = &buffers[number];
  char *start = program->arena + (size_t)buffers[buffer->host].offset;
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

static void run_reversed(void *context, int tile, float *scratch) {
  const wt_job *job = context;
  job->run(job->context, job->count - 1 - tile, scratch);
}

// The executor polls before every tile, which makes this a hook.
static bool before_tile(void *context) {
  guard *state = context;
  wt_program *program = state->program;
  if (state->instruction != program->instruction) {
    state->instruction = program->instruction;
    open_only_declared_buffers(program);
  }
  if (state->order == TILES_REVERSED && program->job.run != run_reversed) {
    state->job = program->job;
    program->job.run = run_reversed;
    program->job.context = &state->job;
  }
  return false;
}

static void poison_scratch(void *context, int thread, float *scratch) {
  memset(scratch, 0xFF, WT_SCRATCH_FLOATS * sizeof(float));
}

void run_guarded(wt_program *program, tile_order order) {
  static wt_pool *pool;
  pool = pool ? pool : wt_pool_create(1, &last_status);
  CHECK(pool);
  wt_pool_run(pool, poison_scratch, NULL, false);

  guard state = {program, order, -1};
  wt_executor *executor = wt_executor_create(pool, before_tile, &state, &last_status);
  wt_outcome outcome = WT_PAUSED;
  while (outcome == WT_PAUSED) {
    outcome = wt_program_run(program, executor, order == TILES_REVERSED ? AT_ONCE : NEVER);
  }
  CHECK(outcome == WT_DONE);
  __asan_unpoison_memory_region(program->arena, (size_t)program->arena_bytes);
  wt_executor_destroy(executor);
}
