// out[i][:] = in[i][:] + table[offset + i], on samples of [length, width].
#include "kernels_simd/vector.h"
#include "ops/families.h"

enum {
  IN,
  TABLE
};

static int offset_of(const wt_call *call) {
  return (int)wt_attribute_or(call, "offset", 0);
}

static bool shape(wt_call *call, wt_status *status) {
  const wt_shape *in = &call->in[IN].shape;
  const wt_shape table = {.rank = 2, .dims = {WT_UNKNOWN, wt_width(in)}};
  int offset = 0;
  if (!wt_expect_rank(call, IN, 2, 2, status) || !wt_expect_weight(call, TABLE, table, 0, status) ||
      !wt_read_integers(call, "offset", &offset, 1, 0, status)) {
    return false;
  }
  call->out.shape = *in;
  call->in_place = true;
  call->passes_gradient = WT_INPUT(IN);
  call->sequence.longest = call->in[TABLE].shape.dims[0] - offset;
  return call->sequence.longest > 0 || wt_reject(call, status, "has no positions after its offset of %d", offset);
}

static int forward_tiles(const wt_call *call) {
  return wt_row_tiles(&call->out.shape);
}

static void forward(const wt_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->out.shape);
  const int first = offset_of(call) + call->context->position;
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *out = (float *)call->out.data + row * width;
    wt_copy_strided(out, 1, wt_in(call, IN) + row * width, 1, width);
    wt_add_weights(out, &call->in[TABLE], (first + row % call->out.shape.dims[0]) * width, 1, width);
  }
}

// A row of the table sums over the batch, so the larger that is, the fewer rows to a tile.
static int rows_per_tile(const wt_call *call) {
  return wt_divide_up(wt_rows_per_tile(&call->out.shape), wt_batch(&call->out.shape));
}

static int backward_tiles(const wt_call *call) {
  return wt_divide_up(call->in[TABLE].shape.dims[0], rows_per_tile(call));
}

static void backward(const wt_call *call, int tile, float *scratch) {
  const wt_shape *out = &call->out.shape;
  const int width = wt_width(out);
  const int offset = offset_of(call);
  const wt_range rows = wt_piece(tile, rows_per_tile(call), call->in[TABLE].shape.dims[0]);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *d_row = call->d_in[TABLE] + row * width;
    wt_fill_rows(d_row, 1, 0, NULL, width);
    if (row >= offset && row < offset + out->dims[0]) {
      wt_sum_rows(d_row, call->d_out + (row - offset) * width, wt_batch(out), wt_sample_size(out), width);
    }
  }
}

const wt_rules WT_POSITION_EMBEDDING_RULES = {
    .min_inputs = 2,
    .max_inputs = 2,
    .differentiable = WT_INPUT(IN) | WT_INPUT(TABLE),
    .bfloat16_inputs = WT_INPUT(TABLE),
    .weight_inputs = WT_INPUT(TABLE),
    .shape = shape,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
