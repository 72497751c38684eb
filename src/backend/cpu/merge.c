// Adds a low-rank product to a weight, some rows to a tile.
#include "backend/cpu/cpu.h"
#include "backend/cpu/op.h"
#include "kernels_simd/gemm.h"
#include "kernels_simd/vector.h"

static int rows_per_tile(const wt_merge_job *job) {
  return wt_round_up(wt_divide_up(4 * WT_TILE_ELEMENTS, job->columns), WT_MR);
}

static void merge_rows(void *context, int tile, float *scratch) {
  const wt_merge_job *job = context;
  const wt_range rows = wt_piece(tile, rows_per_tile(job), job->rows);
  const wt_matrix down = wt_row_major((const float *)job->a, job->transposed ? job->rows : job->columns);
  const wt_matrix up = wt_row_major((const float *)job->b, job->rank);
  const wt_matrix left = job->transposed ? wt_transposed(down) : up;
  const wt_matrix right = job->transposed ? wt_transposed(up) : down;
  const wt_cpu_tensor weight = {.dtype = job->weight_dtype, .data = job->weight};
  float *out = (float *)job->out + rows.first * job->columns;
  wt_gemm(out, job->columns, wt_matrix_from(left, rows.first, 0), right,
          (wt_gemm_size){rows.count, job->columns, job->rank}, false, scratch);
  wt_scale(out, out, job->scale, rows.count * job->columns);
  wt_add_weights(out, &weight, rows.first * job->columns, 1, rows.count * job->columns);
}

wt_outcome wt_cpu_merge(const wt_backend *backend, wt_merge_job *job, const wt_executor *executor, double deadline) {
  wt_job tiles = {merge_rows, job, wt_divide_up(job->rows, rows_per_tile(job)), job->next};
  const wt_outcome outcome = wt_executor_run(executor, &tiles, deadline);
  job->next = tiles.next;
  return outcome;
}
