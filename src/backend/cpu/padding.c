#include "backend/cpu/padding.h"

#include "kernels_simd/vector.h"

enum {
  LEAST_SAVING = 64 // one row in so many
};

// The first rows, which only the first sample packs.
static int shared_rows(const wt_cpu_call *call) {
  return call->node->fusion.shares_prefix ? call->context->prefix : 0;
}

// Where a sample's first row would be packed, were it not shared.
static int packed_start(const wt_cpu_call *call, int sample) {
  int rows = 0;
  for (int earlier = 0; earlier < sample; earlier++) {
    rows += wt_needed_rows(call, earlier) - shared_rows(call);
  }
  return rows;
}

int wt_packed_rows(const wt_cpu_call *call) {
  if (!call->node->fusion.skips_padding) {
    return 0;
  }
  const int all = wt_rows(&call->out.shape);
  const int needed = packed_start(call, wt_batch(&call->out.shape)) + shared_rows(call);
  return all - needed > all / LEAST_SAVING ? needed : 0;
}

void wt_move_rows(const wt_cpu_call *call, wt_row_move move, float *packed, float *padded, int width, wt_range rows) {
  const int length = call->out.shape.dims[0];
  int sample = rows.first / length;
  int start = packed_start(call, sample);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    if (row == (sample + 1) * length) {
      start += wt_needed_rows(call, sample++) - shared_rows(call);
    }
    const int place = row - sample * length;
    const bool is_shared = place < shared_rows(call);
    const bool is_own = is_shared ? sample == 0 : place < wt_needed_rows(call, sample);
    float *packed_row = packed + (is_shared ? place : start + place) * width;
    float *padded_row = padded + row * width;
    if (move == WT_UNPACK_VALUES || move == WT_UNPACK_GRADIENTS) {
      const bool is_filled = is_own || (is_shared && move == WT_UNPACK_VALUES);
      wt_fill_rows(padded_row, 1, 0, is_filled ? packed_row : NULL, width);
    } else if (is_own) {
      wt_fill_rows(packed_row, 1, 0, padded_row, width);
      if (is_shared && move == WT_PACK_GRADIENTS) {
        wt_sum_rows(packed_row, padded_row + length * width, wt_batch(&call->out.shape) - 1, length * width, width);
      }
    }
  }
}
