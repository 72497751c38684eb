// Folds a low-rank adapter into the weight that it adapts.
#include "backend/store.h"

#include <math.h>
#include <stdlib.h>

struct wt_merger {
  wt_parameter *weight;
  wt_executor *executor;
  const wt_backend *backend;
  wt_merge_job job; // its `out` is NULL once that is in place
  bool is_due;
};

static int row_width(const wt_parameter *parameter) {
  return wt_shape_span(&parameter->shape, 1, parameter->shape.rank);
}

static bool is_matrix(const wt_parameter *parameter) {
  return parameter->memory && parameter->shape.rank >= 2 && !parameter->is_state;
}

static bool fits(const wt_parameter *weight, const wt_parameter *a, const wt_parameter *b, bool transposed) {
  if (!is_matrix(weight) || !is_matrix(a) || !is_matrix(b) || a->dtype != WT_FLOAT32 || b->dtype != WT_FLOAT32) {
    return false;
  }
  const int units = transposed ? row_width(weight) : weight->shape.dims[0];
  const int inputs = wt_elements(&weight->shape) / units;
  return b->shape.dims[0] == units && row_width(b) == a->shape.dims[0] && row_width(a) == inputs;
}

wt_merger *wt_merger_create(wt_parameter *weight, const wt_parameter *a, const wt_parameter *b, double scale,
                            bool transposed, wt_executor *executor, wt_status *status) {
  if (!fits(weight, a, b, transposed)) {
    wt_fail(status, WT_INVALID_ARGUMENT, "\"%s\" %s and \"%s\" %s are not a float32 adapter for \"%s\" %s.", a->name,
            wt_shape_describe(&a->shape).text, b->name, wt_shape_describe(&b->shape).text, weight->name,
            wt_shape_describe(&weight->shape).text);
    return NULL;
  }
  if (!isfinite((float)scale)) {
    wt_fail(status, WT_INVALID_ARGUMENT, "The adapter for \"%s\" has a scale of %s.", weight->name,
            wt_number_describe(scale).text);
    return NULL;
  }
  wt_merger *merger = wt_allocate(sizeof *merger, "a merge", status);
  const double bytes = wt_shape_volume(&weight->shape) * sizeof(float);
  const wt_backend *backend = weight->backend;
  wt_memory *merged = merger ? backend->allocate(backend, bytes, weight->name, status) : NULL;
  if (!merged) {
    free(merger);
    return NULL;
  }
  *merger = (wt_merger){.weight = weight, .executor = executor, .backend = backend};
  merger->job = (wt_merge_job){
      .out = merged,
      .a = a->memory,
      .b = b->memory,
      .rows = weight->shape.dims[0],
      .columns = row_width(weight),
      .rank = row_width(b),
      .scale = (float)scale,
      .transposed = transposed,
  };
  return merger;
}

void wt_merger_destroy(wt_merger *merger) {
  if (merger) {
    merger->backend->release(merger->backend, merger->job.out);
  }
  free(merger);
}

wt_outcome wt_merger_advance(wt_merger *merger, double deadline) {
  if (!merger->is_due) {
    // A thaw between two advances moves the weight.
    merger->job.weight = merger->weight->memory;
    merger->job.weight_dtype = merger->weight->dtype;
    const wt_outcome outcome = merger->backend->merge(merger->backend, &merger->job, merger->executor, deadline);
    merger->is_due = outcome == WT_DONE;
    return merger->is_due ? WT_WRITE_DUE : outcome;
  }
  if (merger->job.out) {
    wt_parameter_replace(merger->weight, merger->job.out);
    merger->job.out = NULL;
  }
  return WT_DONE;
}
