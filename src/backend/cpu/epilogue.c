#include "backend/cpu/epilogue.h"

#include "kernels_simd/elementwise.h"
#include "kernels_simd/vector.h"

#include <math.h>

enum {
  BIAS = 2
};

enum {
  NORM_WEIGHT,
  NORM_BIAS,
  NORM_MEAN,
  NORM_VARIANCE
};

static int own_inputs(const wt_cpu_call *call) {
  return call->node->input_count - call->node->fusion.norm_inputs;
}

static const float *norm_input(const wt_cpu_call *call, int which) {
  return wt_in(call, own_inputs(call) + which);
}

wt_epilogue wt_epilogue_of(const wt_cpu_call *call) {
  return (wt_epilogue){
      .bias = own_inputs(call) > BIAS ? wt_in(call, BIAS) : NULL,
      .norm = {norm_input(call, NORM_MEAN), call->saved, norm_input(call, NORM_BIAS)},
      .activation = call->node->fusion.activates ? &call->node->fusion.activation : NULL,
  };
}

void wt_epilogue_apply(const wt_epilogue *epilogue, float *rows, int row_count, int stride, wt_range columns) {
  const int first = columns.first;
  const int rows_at_once = stride == columns.count ? row_count : 1;
  for (int row = 0; row < row_count; row += rows_at_once, rows += stride) {
    if (epilogue->bias) {
      wt_add_to_rows(rows, rows_at_once, stride, epilogue->bias + first, columns.count);
    }
    if (epilogue->norm.mean) {
      const wt_column_map map = {epilogue->norm.mean + first, epilogue->norm.scale + first,
                                 epilogue->norm.shift + first};
      wt_column_apply(rows, rows, map, rows_at_once, columns.count);
    }
    if (epilogue->activation) {
      wt_unary_forward(rows, rows, *epilogue->activation, rows_at_once * columns.count);
    }
  }
}

int wt_norm_scale_tiles(const wt_cpu_call *call) {
  return call->node->fusion.norm_inputs > 0 ? 1 : 0;
}

void wt_norm_scales(const wt_cpu_call *call, int tile, float *scratch) {
  const float *weights = norm_input(call, NORM_WEIGHT);
  const float *variances = norm_input(call, NORM_VARIANCE);
  float *scales = call->saved;
  for (int c = 0; c < wt_width(&call->out.shape); c++) {
    scales[c] = (float)(weights[c] * (1 / sqrt(variances[c] + call->node->fusion.norm_epsilon)));
  }
}
