#include "backend/store.h"

#include "base/random.h"
#include "base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

wt_store *wt_store_create(const wt_backend *backend, double seed, wt_status *status) {
  wt_store *store = wt_allocate(sizeof *store, "a model", status);
  if (store) {
    store->backend = backend;
    store->seed = seed;
  }
  return store;
}

void wt_store_destroy(wt_store *store) {
  if (store) {
    free((void *)store->parameters);
  }
  free(store);
}

double wt_store_seed(const wt_store *store) {
  return store->seed;
}

double wt_store_updates(const wt_store *store) {
  return store->updates;
}

void wt_store_set_updates(wt_store *store, double updates) {
  store->updates = updates;
}

uint64_t wt_store_key(const wt_store *store, wt_stream stream, double updates) {
  return wt_random(wt_random((uint64_t)(int64_t)store->seed, stream), (uint64_t)updates);
}

static bool has_later_name(const void *context, int first, int second) {
  wt_parameter *const *parameters = (wt_parameter *const *)context;
  return strcmp(parameters[first]->name, parameters[second]->name) > 0;
}

bool wt_store_assign(wt_store *store, wt_parameter *const *parameters, int count, wt_status *status) {
  int *order = wt_allocate((double)count * sizeof(int), "a model", status);
  wt_parameter **sorted =
      order ? (wt_parameter **)wt_allocate((double)count * sizeof(wt_parameter *), "a model", status) : NULL;
  if (!sorted) {
    free(order);
    return false;
  }
  for (int i = 0; i < count; i++) {
    order[i] = i;
  }
  wt_sort(order, count, has_later_name, (const void *)parameters);
  for (int i = 0; i < count; i++) {
    sorted[i] = parameters[order[i]];
  }
  free(order);
  free((void *)store->parameters);
  store->parameters = sorted;
  store->count = count;
  return true;
}

wt_parameter *wt_parameter_create(const char *name, const wt_shape *shape, wt_dtype dtype, bool is_state,
                                  wt_status *status) {
  if (shape->rank < 0 || shape->rank > WT_MAX_RANK) {
    wt_shape_check(shape, name, status);
    return NULL;
  }
  wt_parameter *parameter = wt_allocate(sizeof *parameter, "a weight", status);
  char *own_name = parameter ? wt_copy_string(name, status) : NULL;
  if (!own_name) {
    free(parameter);
    return NULL;
  }
  *parameter = (wt_parameter){.name = own_name, .shape = *shape, .dtype = dtype, .is_state = is_state};
  parameter->shape.batch = 0;
  return parameter;
}

void wt_parameter_destroy(wt_parameter *parameter) {
  if (!parameter) {
    return;
  }
  if (parameter->memory) {
    parameter->backend->release(parameter->backend, parameter->memory);
  }
  free(parameter->name);
  free(parameter);
}

bool wt_parameter_allocate(wt_parameter *parameter, const wt_backend *backend, wt_status *status) {
  if (!wt_shape_check(&parameter->shape, parameter->name, status)) {
    return false;
  }
  const wt_weight_type *type = wt_weight_type_of(parameter->dtype);
  const bool can_be_narrow = type && !parameter->is_state && wt_width(&parameter->shape) % type->block_length == 0;
  if (parameter->dtype != WT_FLOAT32 && !can_be_narrow) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "The weight \"%s\" cannot have that type.", parameter->name);
  }
  const double copies = parameter->is_state ? 2 : 1;
  parameter->memory =
      backend->allocate(backend, copies * (double)wt_parameter_bytes(parameter), parameter->name, status);
  parameter->backend = parameter->memory ? backend : NULL;
  return parameter->memory != NULL;
}

const wt_shape *wt_parameter_shape(const wt_parameter *parameter) {
  return &parameter->shape;
}

wt_dtype wt_parameter_dtype(const wt_parameter *parameter) {
  return parameter->dtype;
}

const void *wt_parameter_data(const wt_parameter *parameter) {
  const wt_backend *backend = parameter->backend;
  return backend ? backend->download(backend, parameter->memory, 0, wt_parameter_bytes(parameter)) : NULL;
}

void wt_parameter_replace(wt_parameter *parameter, wt_memory *values) {
  parameter->backend->release(parameter->backend, parameter->memory);
  parameter->memory = values;
  parameter->dtype = WT_FLOAT32;
}

void *wt_parameter_stage(const wt_parameter *parameter, int first, int count) {
  const wt_backend *backend = parameter->backend;
  const wt_dtype dtype = parameter->dtype;
  return backend->stage(backend, parameter->memory, wt_dtype_bytes(dtype, first), wt_dtype_bytes(dtype, count));
}

void wt_parameter_upload(const wt_parameter *parameter, int first, const void *values, int count) {
  const wt_backend *backend = parameter->backend;
  const wt_dtype dtype = parameter->dtype;
  backend->upload(backend, parameter->memory, wt_dtype_bytes(dtype, first), values, wt_dtype_bytes(dtype, count));
}

void wt_parameter_fill(wt_parameter *parameter, const wt_store *store, wt_fill fill, double scale, int first,
                       int count) {
  const uint64_t key = wt_hash(parameter->name, strlen(parameter->name), wt_store_key(store, WT_STREAM_WEIGHTS, 0));
  const float size = (float)(fill == WT_FILL_UNIFORM_FAN_IN ? scale / sqrt(wt_max(parameter->fan_in, 1)) : scale);
  float *staged = wt_parameter_stage(parameter, first, count);
  for (int i = first; i < first + count; i++) {
    float unit = 1;
    if (fill == WT_FILL_NORMAL) {
      unit = wt_random_normal(key, i);
    } else if (fill != WT_FILL_CONSTANT) {
      unit = 2 * wt_random_uniform(key, i) - 1;
    }
    staged[i - first] = unit * size;
  }
  wt_parameter_upload(parameter, first, staged, count);
}

void wt_parameter_write(wt_parameter *parameter, const void *values, const wt_transfer *run) {
  if (run->dtype == parameter->dtype && !run->is_transposed) {
    wt_parameter_upload(parameter, run->first, values, run->count);
  } else {
    wt_parameter_convert(parameter, values, run);
  }
}

void wt_parameter_set_decay(wt_parameter *parameter, double decay) {
  parameter->decay = decay;
}

bool wt_parameter_set_rate(wt_parameter *parameter, double rate, wt_status *status) {
  if (rate > 0 && parameter->dtype != WT_FLOAT32 && parameter->memory && !wt_parameter_widen(parameter, status)) {
    return false;
  }
  parameter->dtype = rate > 0 ? WT_FLOAT32 : parameter->dtype;
  parameter->rate = rate;
  return true;
}
