#include "ops/op.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// The fingerprints of stored runs leave out an attribute that has its value here. So no entry may change, and only an
// attribute that is new may be added.
const wt_attribute WT_ATTRIBUTE_DEFAULTS[] = {
    {"alpha", 1, {1}},
    {"axis", 1, {-1}},
    {"beta", 1, {0}},
    {"causal", 1, {0}},
    {"dilation", 2, {1, 1}},
    {"dropout", 1, {0}},
    {"epsilon", 1, {1e-5}},
    {"global", 1, {0}},
    {"groups", 1, {1}},
    {"keep", 1, {0}},
    {"momentum", 1, {0.1}},
    {"offset", 1, {0}},
    {"padding", 4, {0, 0, 0, 0}},
    {"rotary", 1, {0}},
    {"same", 1, {0}},
    {"start", 1, {0}},
    {"strides", 2, {1, 1}},
    {"transposed", 1, {0}},
};

const int WT_ATTRIBUTE_DEFAULT_COUNT = sizeof WT_ATTRIBUTE_DEFAULTS / sizeof WT_ATTRIBUTE_DEFAULTS[0];

bool wt_reject(const wt_call *call, wt_status *status, const char *format, ...) {
  char reason[sizeof status->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  return wt_fail(status, WT_INVALID_ARGUMENT, "Layer \"%s\" (%s) %s.", call->name, call->op->name, reason);
}

static bool check_inputs(const wt_call *call, wt_status *status) {
  const wt_rules *rules = call->op->rules;
  if (call->input_count < rules->min_inputs || call->input_count - call->fusion.norm_inputs > rules->max_inputs) {
    return wt_reject(call, status, "cannot take %d inputs", call->input_count);
  }
  for (int i = 0; i < call->input_count; i++) {
    const wt_dtype dtype = call->in[i].dtype;
    if (!(rules->weight_inputs & WT_INPUT(i)) && !wt_shape_check(&call->in[i].shape, call->name, status)) {
      return false;
    }
    if (dtype == WT_INT32 && !(rules->int_inputs & WT_INPUT(i))) {
      return wt_reject(call, status, "takes real numbers, but is given ids");
    }
    if (wt_weight_type_of(dtype) && !(rules->narrow_inputs & WT_INPUT(i))) {
      return wt_reject(call, status, "needs float32 as input %d", i);
    }
  }
  return true;
}

bool wt_op_infer(wt_call *call, wt_status *status) {
  const size_t start = offsetof(wt_call, out);
  memset((char *)call + start, 0, sizeof *call - start);
  return check_inputs(call, status) && call->op->rules->shape(call, status) &&
         wt_shape_check(&call->out.shape, call->name, status);
}

bool wt_wants_any_gradient(const wt_call *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (call->wants_gradient[i]) {
      return true;
    }
  }
  return false;
}

static const wt_attribute *find_among(const wt_attribute *attributes, int count, const char *name) {
  for (int i = 0; i < count; i++) {
    if (strcmp(attributes[i].name, name) == 0) {
      return &attributes[i];
    }
  }
  return NULL;
}

static const wt_attribute *default_of(const char *name) {
  return find_among(WT_ATTRIBUTE_DEFAULTS, WT_ATTRIBUTE_DEFAULT_COUNT, name);
}

const wt_attribute *wt_attribute_find(const wt_call *call, const char *name) {
  const wt_attribute *given = find_among(call->attributes, call->attribute_count, name);
  return given ? given : default_of(name);
}

double wt_attribute_or(const wt_call *call, const char *name, double fallback) {
  const wt_attribute *attribute = wt_attribute_find(call, name);
  return attribute && attribute->count > 0 ? attribute->values[0] : fallback;
}

double wt_attribute_value(const wt_call *call, const char *name) {
  return wt_attribute_or(call, name, default_of(name)->values[0]);
}

bool wt_read_integers(const wt_call *call, const char *name, int *values, int count, int lowest, wt_status *status) {
  const wt_attribute *attribute = wt_attribute_find(call, name);
  if (attribute && attribute->count != count) {
    return wt_reject(call, status, "needs %d numbers for %s, not %d", count, name, attribute->count);
  }
  for (int i = 0; attribute && i < count; i++) {
    const double value = attribute->values[i];
    if (value != floor(value) || value < lowest || value > WT_MAX_SETTING) {
      return wt_reject(call, status, "needs whole numbers from %d to %d for %s, not %s", lowest, WT_MAX_SETTING, name,
                       wt_number_describe(value).text);
    }
    values[i] = (int)value;
  }
  return true;
}

bool wt_read_axis(const wt_call *call, double axis, int *index, wt_status *status) {
  const wt_shape *shape = &call->in[0].shape;
  if (axis != floor(axis) || axis < -shape->rank || axis >= shape->rank) {
    return wt_reject(call, status, "names an axis that samples of shape %s do not have", wt_shape_describe(shape).text);
  }
  *index = (int)axis + (axis < 0 ? shape->rank : 0);
  return true;
}

bool wt_expect_rank(const wt_call *call, int input, int lowest, int highest, wt_status *status) {
  const wt_shape *shape = &call->in[input].shape;
  if (shape->rank < lowest || shape->rank > highest) {
    return wt_reject(call, status, "needs samples with %s%d axes, but theirs have the shape %s",
                     lowest == highest ? "" : "at least ", lowest, wt_shape_describe(shape).text);
  }
  return true;
}

bool wt_expect_weight(wt_call *call, int input, wt_shape expected, int fan_in, wt_status *status) {
  if (input >= call->input_count) {
    return true;
  }
  wt_shape settled = call->in[input].shape;
  bool fits = settled.batch == 0 && settled.rank == expected.rank;
  for (int i = 0; fits && i < expected.rank; i++) {
    if (settled.dims[i] == WT_UNKNOWN) {
      settled.dims[i] = expected.dims[i];
    }
    fits = expected.dims[i] == WT_UNKNOWN || expected.dims[i] == settled.dims[i];
  }
  if (!fits) {
    return wt_reject(call, status, "has a weight of shape %s, but samples of shape %s need %s",
                     wt_shape_describe(&call->in[input].shape).text, wt_shape_describe(&call->in[0].shape).text,
                     wt_shape_describe(&expected).text);
  }
  call->in[input].shape = settled;
  call->in[input].fan_in = fan_in;
  return wt_shape_check(&settled, call->name, status);
}
