// Threads that join the caller in a task, each with a scratch buffer that lasts as long as the pool.
#pragma once

#include "wasmtrain.h"

enum {
  WT_SCRATCH_FLOATS = 192 * 1024
};

int wt_pool_threads(const wt_pool *pool);

// Thread 0 is the caller.
typedef void (*wt_task)(void *context, int thread, float *scratch);

// Runs the task on the calling thread and, if `share`, on every pool thread that wakes before the caller is through.
// Returns when they all have.
void wt_pool_run(wt_pool *pool, wt_task task, void *context, bool share);
