// out[..., n] = bias[n] + sum_k in[..., k] * weight[n][k]. With `transposed` the weight is [k][n], as GPT-2 has it.
#include "ops/families.h"

enum {
  IN,
  WEIGHT,
  BIAS
};

enum {
  MOST_FACTORED_SAMPLES = 16,
  FEWEST_FACTORED_WEIGHTS = 16 * 1024, // fewer stay in the cache anyway
};

static bool suits_factors(const wt_call *call, int inputs, int units) {
  const int samples = call->out.shape.batch;
  return call->out.shape.rank == 1 && samples > 0 && samples <= MOST_FACTORED_SAMPLES &&
         wt_min(inputs, units) >= 4 * samples && wt_max(inputs, units) <= WT_WIDEST_FACTOR &&
         inputs * units >= FEWEST_FACTORED_WEIGHTS;
}

static bool shape(wt_call *call, wt_status *status) {
  const int inputs = wt_width(&call->in[IN].shape);
  call->settings.is_dense_transposed = wt_attribute_value(call, "transposed") != 0;
  const int unit_axis = call->settings.is_dense_transposed ? 1 : 0;
  wt_shape weight = {.rank = 2, .dims = {inputs, inputs}};
  weight.dims[unit_axis] = WT_UNKNOWN;
  if (!wt_expect_rank(call, IN, 1, WT_MAX_RANK, status) || !wt_expect_weight(call, WEIGHT, weight, inputs, status)) {
    return false;
  }
  const int units = call->in[WEIGHT].shape.dims[unit_axis];
  call->out.shape = call->in[IN].shape;
  call->out.shape.dims[call->out.shape.rank - 1] = units;
  if (!wt_expect_weight(call, BIAS, wt_vector_shape(units), inputs, status) ||
      !wt_shape_check(&call->out.shape, call->name, status)) {
    return false;
  }
  call->products = wt_shape_volume(&call->out.shape) * inputs;
  if (suits_factors(call, inputs, units)) {
    call->row_factor = call->settings.is_dense_transposed ? WT_INPUT(IN) : WT_OUTPUT;
  }
  call->padding.in_order = WT_INPUT(IN);
  call->absorbs = WT_ABSORBS_ACTIVATION;
  call->reads[IN] = WT_INPUT(WEIGHT);
  call->reads[WEIGHT] = WT_INPUT(IN);
  return true;
}

const wt_rules WT_DENSE_RULES = {
    .min_inputs = 2,
    .max_inputs = 3,
    .differentiable = WT_INPUT(IN) | WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .narrow_inputs = WT_INPUT(WEIGHT),
    .weight_inputs = WT_INPUT(WEIGHT) | WT_INPUT(BIAS),
    .shape = shape,
};
