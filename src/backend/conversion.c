// Copies a parameter's values in and out, from one type to another.
#include "backend/store.h"

#include "kernels_simd/quantize.h"

#include <string.h>

// Values of any type: a run of them, or with `rows`, a matrix of that many rows that is read by columns.
typedef struct {
  const void *data;
  wt_dtype dtype;
  int rows;
  int columns;
} source;

static void read_run(float *out, source from, int first, int count) {
  const wt_weight_type *type = wt_weight_type_of(from.dtype);
  if (type) {
    wt_unpack(out, type, from.data, first, count);
  } else {
    memcpy(out, (const float *)from.data + first, count * sizeof(float));
  }
}

static int place_in_transpose(int index, int rows, int columns) {
  return index % rows * columns + index / rows;
}

static void read_floats(float *out, source from, int first, int count) {
  if (from.rows == 0) {
    read_run(out, from, first, count);
    return;
  }
  for (int i = 0; i < count; i++) {
    read_run(out + i, from, place_in_transpose(first + i, from.rows, from.columns), 1);
  }
}

// `out` starts with the value `first` of `from`. The dither follows from `key` and a value's place.
static void convert(char *out, source from, const wt_transfer *run, uint64_t key) {
  const wt_weight_type *type = wt_weight_type_of(run->dtype);
  if (!type) {
    read_floats((float *)out, from, run->first, run->count);
    return;
  }
  float values[WT_LONGEST_BLOCK];
  float dither[WT_LONGEST_BLOCK];
  for (int done = 0; done < run->count; done += WT_LONGEST_BLOCK) {
    const int count = wt_min(WT_LONGEST_BLOCK, run->count - done);
    char *blocks = out + wt_dtype_bytes(run->dtype, done);
    read_floats(values, from, run->first + done, count);
    for (int i = 0; type->block_length > 1 && !run->keeps_grids && i < count; i += type->block_length) {
      wt_fit_grids(blocks + wt_dtype_bytes(run->dtype, i), run->dtype, values + i);
    }
    for (int i = 0; run->dithers && i < count; i++) {
      dither[i] = wt_random_uniform(key, run->first + done + i);
    }
    wt_round_values(blocks, run->dtype, values, run->dithers ? dither : NULL, count);
  }
}

void wt_parameter_read(const wt_parameter *parameter, void *out, const wt_transfer *run) {
  const int *dims = parameter->shape.dims;
  const source own = {wt_parameter_data(parameter), parameter->dtype, run->is_transposed ? dims[0] : 0, dims[1]};
  if (run->dtype == own.dtype && !run->is_transposed) {
    memcpy(out, (const char *)own.data + wt_dtype_bytes(own.dtype, run->first), wt_dtype_bytes(own.dtype, run->count));
  } else {
    convert(out, own, run, wt_hash(parameter->name, strlen(parameter->name), WT_STREAM_DITHER));
  }
}

static void write_transposed(wt_parameter *parameter, source given, const wt_transfer *run) {
  const int *dims = parameter->shape.dims;
  float *all = (float *)wt_parameter_data(parameter);
  float values[WT_LONGEST_BLOCK];
  for (int done = 0; done < run->count; done += WT_LONGEST_BLOCK) {
    const int count = wt_min(WT_LONGEST_BLOCK, run->count - done);
    read_run(values, given, done, count);
    for (int i = 0; i < count; i++) {
      all[place_in_transpose(run->first + done + i, dims[0], dims[1])] = values[i];
    }
  }
  wt_parameter_upload(parameter, 0, all, wt_elements(&parameter->shape));
}

void wt_parameter_convert(wt_parameter *parameter, const void *values, const wt_transfer *run) {
  const source given = {values, run->dtype};
  if (run->is_transposed) {
    write_transposed(parameter, given, run);
    return;
  }
  void *staged = wt_parameter_stage(parameter, run->first, run->count);
  convert(staged, given, &(wt_transfer){.count = run->count, .dtype = parameter->dtype}, 0);
  wt_parameter_upload(parameter, run->first, staged, run->count);
}

bool wt_parameter_widen(wt_parameter *parameter, wt_status *status) {
  wt_parameter widened = *parameter;
  widened.dtype = WT_FLOAT32;
  if (!wt_parameter_allocate(&widened, parameter->backend, status)) {
    return false;
  }
  const wt_transfer whole = {.count = wt_elements(&parameter->shape), .dtype = parameter->dtype};
  wt_parameter_convert(&widened, wt_parameter_data(parameter), &whole);
  wt_parameter_replace(parameter, widened.memory);
  return true;
}
