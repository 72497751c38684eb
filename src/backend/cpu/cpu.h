// The CPU backend's entries. Its handles are addresses on the heap.
#pragma once

#include "backend/backend.h"

// NULL for a tensor that is absent.
static inline void *wt_cpu_address(wt_location location) {
  return location.memory ? (char *)location.memory + location.offset : NULL;
}

bool wt_cpu_schedule(const wt_backend *backend, const wt_call *node, wt_op_schedule *schedule, wt_status *status);
wt_outcome wt_cpu_run(const wt_backend *backend, wt_dispatch *dispatch, const wt_executor *executor, double deadline);
wt_outcome wt_cpu_optimize(const wt_backend *backend, wt_optimizer_job *job, const wt_executor *executor,
                           double deadline);
wt_outcome wt_cpu_merge(const wt_backend *backend, wt_merge_job *job, const wt_executor *executor, double deadline);
