#include "runtime/executor.h"

#include "base/status.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

// A look at the clock leaves wasm, so a few short tiles share one.
static const double SHORT_MILLISECONDS = 0.25;
enum {
  SHORT_TILES = 4
};

typedef struct {
  double time; // at the last look
  int tiles_to_go;
} watch;

static bool has_passed(watch *clock, double deadline) {
  if (--clock->tiles_to_go > 0) {
    return false;
  }
  const double now = wt_now();
  *clock = (watch){now, now - clock->time < SHORT_MILLISECONDS ? SHORT_TILES : 1};
  return now >= deadline;
}

typedef struct {
  const wt_executor *executor;
  const wt_job *job;
  double deadline;
  atomic_int next;
  atomic_bool late;
  atomic_bool cancelled;
} slice;

wt_executor *wt_executor_create(wt_pool *pool, wt_poll poll, void *context, wt_status *status) {
  wt_executor *executor = wt_allocate(sizeof *executor, "an executor", status);
  if (executor) {
    *executor = (wt_executor){pool, poll, context};
  }
  return executor;
}

void wt_executor_destroy(wt_executor *executor) {
  free(executor);
}

// The pool orders a job's memory between threads, so the counters here can be relaxed.
static void claim_tiles(void *context, int thread, float *scratch) {
  slice *shared = context;
  const wt_executor *executor = shared->executor;
  const wt_job *job = shared->job;
  watch clock = {-INFINITY, 1};

  while (!atomic_load_explicit(&shared->late, memory_order_relaxed)) {
    if (executor->poll && executor->poll(executor->context)) {
      atomic_store_explicit(&shared->cancelled, true, memory_order_relaxed);
      return;
    }
    const int tile = atomic_fetch_add_explicit(&shared->next, 1, memory_order_relaxed);
    if (tile >= job->count) {
      return;
    }
    job->run(job->context, tile, scratch);
    // Each thread has a clock of its own, and the deadline is by the caller's.
    if (thread == 0 && has_passed(&clock, shared->deadline)) {
      atomic_store_explicit(&shared->late, true, memory_order_relaxed);
    }
  }
}

wt_outcome wt_executor_run(const wt_executor *executor, wt_job *job, double deadline) {
  slice shared = {.executor = executor, .job = job, .deadline = deadline, .next = job->next};
  wt_pool_run(executor->pool, claim_tiles, &shared, job->count - job->next > 1);

  const int claimed = atomic_load_explicit(&shared.next, memory_order_relaxed);
  job->next = claimed < job->count ? claimed : job->count;
  if (atomic_load_explicit(&shared.cancelled, memory_order_relaxed)) {
    return WT_CANCELLED;
  }
  return atomic_load_explicit(&shared.late, memory_order_relaxed) ? WT_PAUSED : WT_DONE;
}
