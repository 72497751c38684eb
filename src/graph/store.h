// A model's parameters.
#pragma once

#include "base/random.h"
#include "ops/op.h"

struct wt_parameter {
  char *name;
  wt_shape shape;
  wt_dtype dtype;
  bool is_state;
  int fan_in;
  double rate; // 0 when frozen
  double decay;
  void *data;
  float *pending; // state only: what a training step has made of it so far
};

struct wt_store {
  wt_parameter **parameters; // by name, so that checkpoints do not depend on the order in which layers were added
  int count;
  double seed;
  double updates;
};

static inline bool wt_parameter_is_trainable(const wt_parameter *parameter) {
  return parameter->rate > 0;
}

static inline size_t wt_parameter_bytes(const wt_parameter *parameter) {
  return wt_elements(&parameter->shape) * wt_dtype_size(parameter->dtype);
}

// The key of a stream of random numbers, as of the given count of updates.
uint64_t wt_store_key(const wt_store *store, wt_stream stream, double updates);
