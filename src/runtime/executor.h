// The one loop that all long work goes through. It gives threads, pausing and cancellation inside an op.
#pragma once

#include "runtime/pool.h"

enum {
  WT_TILE_ELEMENTS = 32 * 1024 // a tile of work that is bound by memory
};

struct wt_executor {
  wt_pool *pool;
  wt_poll poll;
  void *context;
};

// Work cut into tiles of a millisecond or two, which may run in any order and at the same time.
typedef struct {
  void (*run)(void *context, int tile, float *scratch);
  void *context;
  int count;
  int next; // every tile before this one has run, exactly once
} wt_job;

// Gives WT_DONE, WT_PAUSED or WT_CANCELLED. A paused job has run at least one more tile, and goes on where it stopped.
wt_outcome wt_executor_run(const wt_executor *executor, wt_job *job, double deadline);

// An executor on the same threads that no cancel reaches.
static inline wt_executor wt_executor_uncancellable(const wt_executor *executor) {
  return (wt_executor){.pool = executor->pool};
}
