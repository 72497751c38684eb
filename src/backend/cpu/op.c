#include "backend/cpu/op.h"

#include "kernels_simd/vector.h"
#include "kernels_simd/weight_types.h"

void wt_add_weights(float *out, const wt_cpu_tensor *weights, int first, float factor, int count) {
  const wt_weight_type *type = wt_weight_type_of(weights->dtype);
  if (type) {
    wt_add_unpacked(out, type, weights->data, first, factor, count);
  } else {
    wt_add_scaled(out, (const float *)weights->data + first, factor, count);
  }
}

int wt_one_tile(const wt_cpu_call *call) {
  return 1;
}

int wt_output_tiles(const wt_cpu_call *call) {
  return wt_element_tiles(&call->out.shape);
}

static int image_rows_per_tile(const wt_shape *image, int cost) {
  return wt_max(1, 16 * WT_TILE_ELEMENTS / cost / wt_shape_span(image, 1, image->rank));
}

int wt_image_row_tiles(const wt_shape *image, int cost) {
  return wt_divide_up(wt_batch(image) * image->dims[0], image_rows_per_tile(image, cost));
}

wt_range wt_image_row_tile(const wt_shape *image, int cost, int tile) {
  return wt_piece(tile, image_rows_per_tile(image, cost), wt_batch(image) * image->dims[0]);
}
