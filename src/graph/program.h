// A plan with its arena, run one tile at a time.
#pragma once

#include "graph/plan.h"
#include "runtime/executor.h"

struct wt_program {
  wt_graph fused;
  wt_plan plan;
  wt_extent extent; // what the plan is for
  char *arena;
  double arena_bytes;
  wt_program *arena_owner; // whose arena it is, if not its own
  int piece;               // the most samples that run at once, or 0 for any number
  bool is_limited;         // it would sooner recompute than outgrow its arena

  // The cursor is (instruction, call->round, phase, job.next).
  wt_batch_context context;
  int instruction;
  int phase;
  wt_job job;
  wt_call *call; // NULL between instructions
  const wt_phase *phases;
  wt_call sum;

  bool is_timed;
  wt_timing timing;
};

// Readies the program for a batch, whose inputs the caller then fills in.
bool wt_program_begin(wt_program *program, int batch, int length, wt_batch_context context, wt_status *status);
wt_outcome wt_program_run(wt_program *program, const wt_executor *executor, double deadline);

// Each of these is NULL if the program has no use for it.
void *wt_program_input(const wt_program *program, int value);
// What each sample's loss counts for.
float *wt_program_seed(const wt_program *program);
const float *wt_program_gradient(const wt_program *program, const wt_parameter *parameter);
