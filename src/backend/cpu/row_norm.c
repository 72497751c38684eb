// Layer norm and RMS norm, a row at a time.
#include "backend/cpu/op.h"
#include "kernels_simd/norm.h"
#include "kernels_simd/vector.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static bool is_centred(const wt_cpu_call *call) {
  return call->node->op->variant == WT_NORM_LAYER;
}

static int width_of(const wt_cpu_call *call) {
  return wt_width(&call->in[WEIGHT].shape);
}

static int row_count(const wt_cpu_call *call) {
  return wt_elements(&call->in[IN].shape) / width_of(call);
}

static int row_tiles(const wt_cpu_call *call) {
  return wt_divide_up(row_count(call), wt_rows_per_tile(&call->in[WEIGHT].shape));
}

static wt_range row_tile(const wt_cpu_call *call, int tile) {
  return wt_piece(tile, wt_rows_per_tile(&call->in[WEIGHT].shape), row_count(call));
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  needs->saved_bytes = (double)row_count(call) * sizeof(wt_row_statistics);
  needs->backward_work_bytes = 2.0 * row_tiles(call) * width_of(call) * sizeof(float);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const float epsilon = (float)call->node->settings.norm.epsilon;
  const int width = width_of(call);
  const wt_range rows = row_tile(call, tile);
  wt_row_statistics *statistics = call->saved;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    statistics[row] = wt_row_norm_forward((float *)call->out.data + row * width, wt_in(call, IN) + row * width,
                                          wt_in(call, WEIGHT), wt_in(call, BIAS), epsilon, is_centred(call), width);
  }
}

// Each tile sums its share of the weight's and the bias's gradients into two rows of work memory.
static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = width_of(call);
  const wt_range rows = row_tile(call, tile);
  const wt_row_statistics *statistics = call->saved;
  float *parts = (float *)call->work + 2 * tile * width;
  wt_fill_rows(parts, 2, width, NULL, width);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *d_out = call->d_out + row * width;
    if (call->d_in[WEIGHT]) {
      wt_row_norm_weight_gradient(parts, d_out, wt_in(call, IN) + row * width, statistics[row], width);
    }
    if (call->d_in[BIAS]) {
      wt_sum_rows(parts + width, d_out, 1, 0, width);
    }
    if (call->d_in[IN]) {
      wt_row_norm_backward(call->d_in[IN] + row * width, d_out, wt_in(call, IN) + row * width, wt_in(call, WEIGHT),
                           statistics[row], is_centred(call), width);
    }
  }
}

static void merge(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = width_of(call);
  for (int input = WEIGHT; input <= BIAS; input++) {
    if (call->d_in[input]) {
      wt_fill_rows(call->d_in[input], 1, 0, NULL, width);
      wt_sum_rows(call->d_in[input], (float *)call->work + (input - WEIGHT) * width, row_tiles(call), 2 * width, width);
    }
  }
}

const wt_cpu_op WT_CPU_ROW_NORM = {
    .rules = &WT_ROW_NORM_RULES,
    .in_place = WT_INPUT(IN),
    .gradient_in_place = WT_INPUT(IN),
    .schedule = schedule,
    .forward = {{row_tiles, forward}},
    .backward = {{row_tiles, backward}, {wt_one_tile, merge}},
};
