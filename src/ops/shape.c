#include "ops/op.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Keeps every byte offset into a tensor within an int.
static const double MOST_ELEMENTS = 0x1p29 - 16;

wt_shape_text wt_shape_describe(const wt_shape *shape) {
  wt_shape_text result = {"["};
  size_t length = 1;
  for (int i = 0; i < shape->rank; i++) {
    length += snprintf(result.text + length, sizeof result.text - length,
                       shape->dims[i] == WT_UNKNOWN ? "%sany" : "%s%d", i > 0 ? ", " : "", shape->dims[i]);
  }
  result.text[length] = ']';
  return result;
}

double wt_shape_volume(const wt_shape *shape) {
  double volume = wt_batch(shape);
  for (int i = 0; i < shape->rank; i++) {
    volume *= shape->dims[i];
  }
  return volume;
}

bool wt_shape_check(const wt_shape *shape, const char *name, wt_status *status) {
  if (shape->rank < 0 || shape->rank > WT_MAX_RANK) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "\"%s\" has more than %d axes.", name, WT_MAX_RANK);
  }
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 1) {
      return wt_fail(status, WT_INVALID_ARGUMENT, "\"%s\" would have the shape %s, which holds nothing.", name,
                     wt_shape_describe(shape).text);
    }
  }
  if (wt_shape_volume(shape) > MOST_ELEMENTS) {
    return wt_fail(status, WT_OUT_OF_MEMORY,
                   "\"%s\" would take %s GB of memory for %d x %s values, and a tensor may take 2 GB at most. "
                   "Use a smaller model or batch.",
                   name, wt_number_describe(round(wt_shape_volume(shape) * 4 / 1e8) / 10).text, wt_batch(shape),
                   wt_shape_describe(shape).text);
  }
  return true;
}

bool wt_shape_equal(const wt_shape *a, const wt_shape *b) {
  return a->batch == b->batch && a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof(int)) == 0;
}

int wt_shape_span(const wt_shape *shape, int first, int end) {
  int product = 1;
  for (int i = first; i < end; i++) {
    product *= shape->dims[i];
  }
  return product;
}

size_t wt_dtype_bytes(wt_dtype dtype, int count) {
  const wt_weight_type *type = wt_weight_type_of(dtype);
  return type ? (size_t)count / type->block_length * type->block_bytes
              : count * (dtype == WT_UINT8 ? 1 : sizeof(float));
}
