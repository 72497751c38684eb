// The one loop that all long work goes through. It gives threads, pausing and cancellation inside an op.
#pragma once

#include "runtime/pool.h"

// Work cut into tiles of a millisecond or two, which may run in any order and at the same time.
typedef struct {
  void (*run)(void *context, int tile, float *scratch);
  void *context;
  int count;
  int next; // every tile before this one has run, exactly once
} wt_job;

// Gives WT_DONE, WT_PAUSED or WT_CANCELLED. A paused job has run at least one more tile, and goes on where it stopped.
wt_outcome wt_executor_run(const wt_executor *executor, wt_job *job, double deadline);
// Runs the whole job, whatever the time and the poll function say.
void wt_executor_finish(const wt_executor *executor, wt_job *job);
