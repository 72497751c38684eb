// What a graph knows of a parameter. Its values are a backend's: see backend/store.h.
#pragma once

#include "ops/op.h"

// A block of a backend's memory. The type is never completed, so a handle cannot be read through or offset.
typedef struct wt_memory wt_memory;

struct wt_parameter {
  char *name;
  wt_shape shape;
  wt_dtype dtype;
  bool is_state;
  int fan_in;
  double rate; // 0 when frozen
  double decay;
  const wt_backend *backend; // both are NULL until it is allocated
  wt_memory *memory;
};

static inline bool wt_parameter_is_trainable(const wt_parameter *parameter) {
  return parameter->rate > 0;
}

static inline size_t wt_parameter_bytes(const wt_parameter *parameter) {
  return wt_dtype_bytes(parameter->dtype, wt_elements(&parameter->shape));
}
