// A dense layer, as one matrix product forward and two backward. Where much of a batch is padding that nothing needs,
// or a prefix that its samples share, the products are over copies in work memory, which leave that out.
#include "backend/cpu/dense_decoding.h"
#include "backend/cpu/op.h"
#include "backend/cpu/padding.h"
#include "backend/cpu/product.h"
#include "backend/cpu/summation.h"

#include <math.h>

enum {
  IN,
  WEIGHT,
  BIAS
};

static int input_width(const wt_cpu_call *call) {
  return wt_width(&call->in[IN].shape);
}

static int units(const wt_cpu_call *call) {
  return wt_width(&call->out.shape);
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const bool *wants = call->node->wants_gradient;
  const double column_bytes = call->node->fusion.skips_padding ? (double)wt_rows(&call->out.shape) * sizeof(float) : 0;
  const double backward_columns = units(call) + (double)(wants[IN] + wants[WEIGHT]) * input_width(call);
  needs->forward_work_bytes = column_bytes * ((double)units(call) + input_width(call));
  needs->backward_work_bytes = fmax(column_bytes * backward_columns, wt_bias_work_bytes(call));
}

// What the products of one pass read and write. Whatever the pass does without is NULL.
typedef struct {
  int rows;
  float *in;
  float *out; // or its gradient
  float *d_in;
} operands;

static operands own_operands(const wt_cpu_call *call) {
  float *out = call->d_out ? (float *)call->d_out : call->out.data;
  return (operands){wt_rows(&call->out.shape), call->in[IN].data, out, call->d_in[IN]};
}

static operands operands_of(const wt_cpu_call *call) {
  const operands own = own_operands(call);
  const int rows = wt_packed_rows(call);
  if (rows == 0) {
    return own;
  }
  float *in = (float *)call->work + rows * units(call);
  float *d_in = own.in ? in + rows * input_width(call) : in;
  return (operands){rows, own.in ? in : NULL, call->work, own.d_in ? d_in : NULL};
}

static const wt_shape *wider_side(const wt_cpu_call *call) {
  return input_width(call) > units(call) ? &call->in[IN].shape : &call->out.shape;
}

static int copying_tiles(const wt_cpu_call *call) {
  return wt_packed_rows(call) > 0 ? wt_row_tiles(wider_side(call)) : 0;
}

static void pack(const wt_cpu_call *call, int tile, float *scratch) {
  const operands own = own_operands(call);
  const operands packed = operands_of(call);
  const wt_range rows = wt_row_tile(wider_side(call), tile);
  if (own.in) {
    wt_move_rows(call, WT_PACK_VALUES, packed.in, own.in, input_width(call), rows);
  }
  if (call->d_out) {
    wt_move_rows(call, WT_PACK_GRADIENTS, packed.out, own.out, units(call), rows);
  }
}

static void unpack(const wt_cpu_call *call, int tile, float *scratch) {
  const operands own = own_operands(call);
  const operands packed = operands_of(call);
  const wt_range rows = wt_row_tile(wider_side(call), tile);
  if (!call->d_out) {
    wt_move_rows(call, WT_UNPACK_VALUES, packed.out, own.out, units(call), rows);
  } else if (own.d_in) {
    wt_move_rows(call, WT_UNPACK_GRADIENTS, packed.d_in, own.d_in, input_width(call), rows);
  }
}

static wt_product forward_product(const wt_cpu_call *call) {
  const operands rows = operands_of(call);
  const wt_cpu_tensor *weight = &call->in[WEIGHT];
  const wt_matrix stored = {weight->data, weight->shape.dims[1], 1, wt_weight_type_of(weight->dtype)};
  return (wt_product){
      .out = rows.out,
      .left = wt_row_major(rows.in, input_width(call)),
      .right = call->node->settings.is_dense_transposed ? stored : wt_transposed(stored),
      .epilogue = wt_epilogue_of(call),
      .size = {rows.rows, units(call), input_width(call)},
      .stack = 1,
      .is_alone = call->is_alone,
  };
}

static bool decodes(const wt_cpu_call *call, const wt_product *product) {
  return call->context->caches && product->right.type && product->size.rows == 1 &&
         product->size.depth <= WT_LONGEST_DOT;
}

static int forward_tiles(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  return decodes(call, &product) ? wt_decoding_tiles(&product) : wt_product_tiles(&product);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = forward_product(call);
  if (decodes(call, &product)) {
    wt_decoding_run(&product, tile, scratch);
  } else {
    wt_product_run(&product, tile, scratch);
  }
}

static wt_product input_gradient(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  return wt_product_left_gradient(&product, product.out, operands_of(call).d_in);
}

static wt_product weight_gradient(const wt_cpu_call *call) {
  const wt_product product = forward_product(call);
  wt_product gradient = wt_product_right_gradient(&product, product.out, call->d_in[WEIGHT]);
  if (!call->node->settings.is_dense_transposed) {
    // (A B)^T = B^T A^T
    const wt_product straight = gradient;
    gradient.left = wt_transposed(straight.right);
    gradient.right = wt_transposed(straight.left);
    gradient.size = (wt_gemm_size){straight.size.columns, straight.size.rows, straight.size.depth};
  }
  return gradient;
}

// The two gradients share a phase, which saves the threads a meeting. The weight's tiles are the longer, and go first.
static int backward_tiles(const wt_cpu_call *call) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  return wt_product_tiles(&of_input) + wt_product_tiles(&of_weight);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product of_input = input_gradient(call);
  const wt_product of_weight = weight_gradient(call);
  wt_product_run_either(&of_weight, &of_input, tile, scratch);
}

const wt_cpu_op WT_CPU_DENSE = {
    .rules = &WT_DENSE_RULES,
    .schedule = schedule,
    .forward = {{copying_tiles, pack}, {forward_tiles, forward}, {copying_tiles, unpack}},
    .backward = {{copying_tiles, pack},
                 {backward_tiles, backward},
                 {copying_tiles, unpack},
                 {wt_bias_sum_tiles, wt_bias_sum},
                 {wt_bias_merge_tiles, wt_bias_merge}},
};
