#include "backend/cpu/padding.h"

#include "kernels_simd/vector.h"

enum {
  LEAST_PADDING = 64 // one row in so many
};

static int needed_before(const wt_cpu_call *call, int sample) {
  int rows = 0;
  for (int earlier = 0; earlier < sample; earlier++) {
    rows += wt_needed_rows(call, earlier);
  }
  return rows;
}

int wt_packed_rows(const wt_cpu_call *call) {
  if (!call->node->fusion.skips_padding) {
    return 0;
  }
  const int all = wt_rows(&call->out.shape);
  const int needed = needed_before(call, wt_batch(&call->out.shape));
  return all - needed > all / LEAST_PADDING ? needed : 0;
}

static void copy_rows(const wt_cpu_call *call, float *packed, float *padded, int width, wt_range rows, bool packs) {
  const int length = call->out.shape.dims[0];
  int sample = rows.first / length;
  packed += needed_before(call, sample) * width;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    if (row == (sample + 1) * length) {
      packed += wt_needed_rows(call, sample++) * width;
    }
    const int place = row - sample * length;
    const bool is_needed = place < wt_needed_rows(call, sample);
    if (!packs) {
      wt_fill_rows(padded + row * width, 1, 0, is_needed ? packed + place * width : NULL, width);
    } else if (is_needed) {
      wt_fill_rows(packed + place * width, 1, 0, padded + row * width, width);
    }
  }
}

void wt_pack_rows(const wt_cpu_call *call, float *packed, const float *padded, int width, wt_range rows) {
  copy_rows(call, packed, (float *)padded, width, rows, true);
}

void wt_unpack_rows(const wt_cpu_call *call, float *padded, const float *packed, int width, wt_range rows) {
  copy_rows(call, (float *)packed, padded, width, rows, false);
}
