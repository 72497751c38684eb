// Layer norm and RMS norm, over the last axis.
#include "kernels_simd/norm.h"
#include "kernels_simd/vector.h"
#include "ops/families.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

static bool is_centred(const wt_call *call) {
  return call->op->variant == WT_NORM_LAYER;
}

static int row_tiles(const wt_call *call) {
  return wt_row_tiles(&call->in[IN].shape);
}

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[IN].shape;
  const wt_shape vector = wt_vector_shape(wt_width(in));
  if (!wt_expect_rank(call, IN, 1, WT_MAX_RANK, status) || !wt_expect_weight(call, WEIGHT, vector, 0, status) ||
      !wt_expect_weight(call, BIAS, vector, 0, status)) {
    return false;
  }
  call->out.shape = *in;
  call->in_place = true;
  call->gradient_in_place = true;
  call->saved_bytes = (double)wt_rows(in) * sizeof(wt_row_statistics);
  call->backward_work_bytes = 2.0 * row_tiles(call) * wt_width(in) * sizeof(float);
  call->reads[IN] = WT_INPUT(IN) | WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  return true;
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const float epsilon = (float)wt_attribute_or(call, "epsilon", 1e-5);
  const int width = wt_width(&call->in[IN].shape);
  const wt_range rows = wt_row_tile(&call->in[IN].shape, tile);
  wt_row_statistics *statistics = call->saved;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    statistics[row] = wt_row_norm_forward((float *)call->out.data + row * width, wt_in(call, IN) + row * width,
                                          wt_in(call, WEIGHT), wt_in(call, BIAS), epsilon, is_centred(call), width);
  }
}

// Each tile sums its share of the weight's and the bias's gradients into two rows of work memory.
static void backward(const wt_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[IN].shape);
  const wt_range rows = wt_row_tile(&call->in[IN].shape, tile);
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

static void merge(const wt_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[IN].shape);
  for (int input = WEIGHT; input <= BIAS; input++) {
    if (call->d_in[input]) {
      wt_fill_rows(call->d_in[input], 1, 0, NULL, width);
      wt_sum_rows(call->d_in[input], (float *)call->work + (input - WEIGHT) * width, row_tiles(call), 2 * width, width);
    }
  }
}

const wt_rules WT_ROW_NORM_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
    .forward = {{row_tiles, forward}},
    .backward = {{row_tiles, backward}, {wt_one_tile, merge}},
};
