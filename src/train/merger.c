// Folds a low-rank adapter into the weight that it adapts.
#include "graph/store.h"
#include "kernels_simd/gemm.h"
#include "kernels_simd/vector.h"
#include "runtime/executor.h"

#include <math.h>
#include <stdlib.h>

struct wt_merger {
  wt_parameter *weight;
  wt_executor *executor;
  // The update, in the weight's own layout, is scale * left * right.
  wt_matrix left;
  wt_matrix right;
  wt_gemm_size size;
  float scale;
  int rows_per_tile;
  float *merged; // NULL once it is in place
  wt_job job;
  bool is_due;
};

static void merge_rows(void *context, int tile, float *scratch) {
  const wt_merger *merger = context;
  const wt_gemm_size size = merger->size;
  const wt_range rows = wt_piece(tile, merger->rows_per_tile, size.rows);
  const wt_tensor weight = {.dtype = merger->weight->dtype, .data = merger->weight->data};
  float *out = merger->merged + rows.first * size.columns;
  wt_gemm(out, size.columns, wt_matrix_from(merger->left, rows.first, 0), merger->right,
          (wt_gemm_size){rows.count, size.columns, size.depth}, false, scratch);
  wt_scale(out, out, merger->scale, rows.count * size.columns);
  wt_add_weights(out, &weight, rows.first * size.columns, 1, rows.count * size.columns);
}

static int row_width(const wt_parameter *parameter) {
  return wt_shape_span(&parameter->shape, 1, parameter->shape.rank);
}

static bool is_matrix(const wt_parameter *parameter) {
  return parameter->data && parameter->shape.rank >= 2 && !parameter->is_state;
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
    wt_fail(status, WT_INVALID_ARGUMENT, "The adapter for \"%s\" has a scale of %g.", weight->name, scale);
    return NULL;
  }
  wt_merger *merger = wt_allocate(sizeof *merger, "a merge", status);
  const double bytes = wt_shape_volume(&weight->shape) * sizeof(float);
  float *merged = merger ? wt_allocate_tensor(bytes, weight->name, status) : NULL;
  if (!merged) {
    free(merger);
    return NULL;
  }
  const wt_matrix down = wt_row_major(a->data, row_width(a));
  const wt_matrix up = wt_row_major(b->data, row_width(b));
  *merger = (wt_merger){
      .weight = weight,
      .executor = executor,
      .left = transposed ? wt_transposed(down) : up,
      .right = transposed ? wt_transposed(up) : down,
      .size = {weight->shape.dims[0], row_width(weight), row_width(b)},
      .scale = (float)scale,
      .rows_per_tile = wt_round_up(wt_divide_up(4 * WT_TILE_ELEMENTS, row_width(weight)), WT_MR),
      .merged = merged,
  };
  merger->job = (wt_job){merge_rows, merger, wt_divide_up(merger->size.rows, merger->rows_per_tile), 0};
  return merger;
}

void wt_merger_destroy(wt_merger *merger) {
  if (merger) {
    free(merger->merged);
  }
  free(merger);
}

wt_outcome wt_merger_advance(wt_merger *merger, double deadline) {
  if (!merger->is_due) {
    const wt_outcome outcome = wt_executor_run(merger->executor, &merger->job, deadline);
    merger->is_due = outcome == WT_DONE;
    return merger->is_due ? WT_WRITE_DUE : outcome;
  }
  if (merger->merged) {
    free(merger->weight->data);
    merger->weight->data = merger->merged;
    merger->weight->dtype = WT_FLOAT32;
    merger->merged = NULL;
  }
  return WT_DONE;
}
