// Learned positions, a row at a time.
#include "backend/cpu/op.h"
#include "kernels_simd/vector.h"

enum {
  IN,
  TABLE
};

static int forward_tiles(const wt_cpu_call *call) {
  return wt_row_tiles(&call->out.shape);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->out.shape);
  const int first = call->node->settings.position_offset + call->context->position;
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *out = (float *)call->out.data + row * width;
    wt_copy_strided(out, 1, wt_in(call, IN) + row * width, 1, width);
    wt_add_weights(out, &call->in[TABLE], (first + row % call->out.shape.dims[0]) * width, 1, width);
  }
}

// A row of the table sums over the batch, so the larger that is, the fewer rows to a tile.
static int rows_per_tile(const wt_cpu_call *call) {
  return wt_divide_up(wt_rows_per_tile(&call->out.shape), wt_batch(&call->out.shape));
}

static int backward_tiles(const wt_cpu_call *call) {
  return wt_divide_up(call->in[TABLE].shape.dims[0], rows_per_tile(call));
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_shape *out = &call->out.shape;
  const int width = wt_width(out);
  const int offset = call->node->settings.position_offset;
  const wt_range rows = wt_piece(tile, rows_per_tile(call), call->in[TABLE].shape.dims[0]);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *d_row = call->d_in[TABLE] + row * width;
    wt_fill_rows(d_row, 1, 0, NULL, width);
    if (row >= offset && row < offset + out->dims[0]) {
      wt_sum_rows(d_row, call->d_out + (row - offset) * width, wt_batch(out), wt_sample_size(out), width);
    }
  }
}

const wt_cpu_op WT_CPU_POSITION_EMBEDDING = {
    .rules = &WT_POSITION_EMBEDDING_RULES,
    .in_place = WT_INPUT(IN),
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
