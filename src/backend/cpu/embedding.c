// Embedding: copies of rows forward, and sums into rows backward.
#include "backend/cpu/op.h"
#include "kernels_simd/vector.h"
#include "kernels_simd/weight_types.h"

#include <math.h>

enum {
  IDS,
  TABLE
};

static int id_at(const wt_cpu_tensor *ids, int index) {
  if (ids->dtype == WT_INT32) {
    return ((const int32_t *)ids->data)[index];
  }
  const float id = ((const float *)ids->data)[index];
  return id >= 0 && id < 0x1p31F ? (int)id : -1;
}

static int forward_tiles(const wt_cpu_call *call) {
  return wt_row_tiles(&call->out.shape);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_cpu_tensor *table = &call->in[TABLE];
  const int width = wt_width(&table->shape);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *out = (float *)call->out.data + row * width;
    const int id = id_at(&call->in[IDS], row);
    if (id < 0 || id >= table->shape.dims[0]) {
      // Ids that come straight from an input were checked. Others get here, and must not pass unnoticed.
      wt_copy_strided(out, 1, &(float){NAN}, 0, width);
    } else if (table->dtype != WT_FLOAT32) {
      wt_unpack(out, wt_weight_type_of(table->dtype), table->data, id * width, width);
    } else {
      wt_copy_strided(out, 1, (const float *)table->data + id * width, 1, width);
    }
  }
}

static int backward_tiles(const wt_cpu_call *call) {
  return wt_row_tiles(&call->in[TABLE].shape);
}

// A tile owns some rows of the table and looks through all the ids, so no two tiles add to the same row.
static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const int count = wt_elements(&call->in[IDS].shape);
  const int width = wt_width(&call->in[TABLE].shape);
  const wt_range rows = wt_row_tile(&call->in[TABLE].shape, tile);
  wt_fill_rows(call->d_in[TABLE] + rows.first * width, 1, 0, NULL, rows.count * width);
  for (int i = 0; i < count; i++) {
    const int id = id_at(&call->in[IDS], i);
    if (id >= rows.first && id < rows.first + rows.count) {
      wt_sum_rows(call->d_in[TABLE] + id * width, call->d_out + i * width, 1, 0, width);
    }
  }
}

const wt_cpu_op WT_CPU_EMBEDDING = {
    .rules = &WT_EMBEDDING_RULES,
    .forward = {{forward_tiles, forward}},
    .backward = {{backward_tiles, backward}},
};
