// Schedules one call, and runs one of its passes: round by round, phase by phase, and the tiles of a phase on all
// threads.
#include "backend/cpu/cpu.h"
#include "backend/cpu/op.h"
#include "runtime/pool.h"

static void take_shapes(wt_cpu_call *call, const wt_call *node, const wt_op_schedule *schedule) {
  *call = (wt_cpu_call){.node = node, .schedule = schedule, .out = {node->out.shape, node->out.dtype}};
  for (int i = 0; i < node->input_count; i++) {
    call->in[i].shape = node->in[i].shape;
    call->in[i].dtype = node->in[i].dtype;
  }
}

bool wt_cpu_schedule(const wt_backend *backend, const wt_call *node, wt_op_schedule *schedule, wt_status *status) {
  const wt_cpu_op *op = wt_cpu_op_find(node->op->rules);
  if (!op || (wt_wants_any_gradient(node) && !op->backward[0].run)) {
    return wt_fail(status, WT_UNSUPPORTED, "Layer \"%s\" (%s) lacks a pass on the CPU.", node->name, node->op->name);
  }
  schedule->implementation = op;
  schedule->in_place = op->in_place;
  schedule->gradient_in_place = op->gradient_in_place;
  if (op->schedule) {
    wt_cpu_call call;
    take_shapes(&call, node, schedule);
    op->schedule(&call, schedule);
  }
  return true;
}

static void take_addresses(wt_cpu_call *call, const wt_dispatch *dispatch) {
  for (int i = 0; i < call->node->input_count; i++) {
    call->in[i].data = wt_cpu_address(dispatch->in[i]);
    call->d_in[i] = wt_cpu_address(dispatch->d_in[i]);
  }
  call->out.data = wt_cpu_address(dispatch->out);
  call->d_out = wt_cpu_address(dispatch->d_out);
  call->saved = wt_cpu_address(dispatch->saved);
  call->work = wt_cpu_address(dispatch->work);
  call->cache = wt_cpu_address(dispatch->cache);
  call->context = dispatch->context;
}

typedef struct {
  const wt_phase *phase;
  const wt_cpu_call *call;
} phase_run;

static void run_tile(void *context, int tile, float *scratch) {
  const phase_run *run = context;
  run->phase->run(run->call, tile, scratch);
}

static wt_outcome run_phase(const wt_phase *phase, const wt_cpu_call *call, int *next_tile, const wt_executor *executor,
                            double deadline) {
  phase_run run = {phase, call};
  wt_job job = {run_tile, &run, phase->count(call), *next_tile};
  const wt_outcome outcome = wt_executor_run(executor, &job, deadline);
  *next_tile = job.next;
  const bool meets_replicas = outcome == WT_DONE && phase->partials && job.count > 0 && wt_is_replicated(call);
  return meets_replicas ? call->context->combine(call->context->combiner, phase->partials(call)) : outcome;
}

static int count_phases(const wt_phase *phases) {
  int count = 0;
  while (count < WT_MAX_PHASES && phases[count].run) {
    count++;
  }
  return count;
}

wt_outcome wt_cpu_run(const wt_backend *backend, wt_dispatch *dispatch, const wt_executor *executor, double deadline) {
  const wt_op_schedule *schedule = dispatch->schedule;
  const wt_cpu_op *op = schedule->implementation;
  const bool is_backward = dispatch->pass == WT_BACKWARD;
  const wt_phase *phases = is_backward ? op->backward : op->forward;
  const int phase_count = count_phases(phases);
  const int rounds = wt_max(is_backward ? schedule->backward_rounds : schedule->forward_rounds, 1);
  const bool gives_output_only = dispatch->pass == WT_RECOMPUTE && dispatch->call->runs_once;
  dispatch->phase = wt_max(gives_output_only ? phase_count - 1 : dispatch->phase, 0);

  wt_cpu_call call;
  take_shapes(&call, dispatch->call, schedule);
  take_addresses(&call, dispatch);
  call.is_alone = wt_pool_threads(executor->pool) == 1;
  for (; dispatch->round < rounds; dispatch->round++) {
    for (; dispatch->phase < phase_count; dispatch->phase++) {
      call.round = dispatch->round;
      call.phase = dispatch->phase;
      const wt_outcome outcome = run_phase(&phases[call.phase], &call, &dispatch->tile, executor, deadline);
      if (outcome != WT_DONE) {
        return outcome;
      }
      dispatch->tile = 0;
    }
    dispatch->phase = 0;
  }
  return WT_DONE;
}
