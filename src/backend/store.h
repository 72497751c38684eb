// A model's parameters.
#pragma once

#include "backend/backend.h"
#include "base/random.h"

struct wt_store {
  const wt_backend *backend;
  wt_parameter **parameters; // by name, so that checkpoints do not depend on the order in which layers were added
  int count;
  double seed;
  double updates;
};

// State has a second copy after its values: what a training step has made of them so far.
static inline size_t wt_parameter_pending_offset(const wt_parameter *state) {
  return wt_parameter_bytes(state);
}

// The backend's `stage` and `upload`, for values as they are stored.
void *wt_parameter_stage(const wt_parameter *parameter, int first, int count);
void wt_parameter_upload(const wt_parameter *parameter, int first, const void *values, int count);

// The compact core, whose weights are all float32, is linked without these two.
__attribute__((weak)) void wt_parameter_convert(wt_parameter *parameter, const void *values, const wt_transfer *run);
__attribute__((weak)) bool wt_parameter_widen(wt_parameter *parameter, wt_status *status);

// Takes over float32 values in place of its own.
void wt_parameter_replace(wt_parameter *parameter, wt_memory *values);

// The key of a stream of random numbers, as of the given count of updates.
uint64_t wt_store_key(const wt_store *store, wt_stream stream, double updates);
