#include "tests/c/support/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

wt_shape shape_of(dims sizes) {
  wt_shape shape = {0};
  for (; shape.rank < WT_MAX_RANK && sizes.sizes[shape.rank] != 0; shape.rank++) {
    shape.dims[shape.rank] = sizes.sizes[shape.rank];
  }
  return shape;
}

model model_create(void) {
  return model_create_on(wt_cpu_backend());
}

model model_create_on(const wt_backend *backend) {
  const model net = {wt_graph_create(&last_status), wt_store_create(backend, 7, &last_status)};
  CHECK(net.graph && net.store);
  return net;
}

void model_destroy(model *net) {
  for (int i = 0; i < net->parameter_count; i++) {
    wt_parameter_destroy(net->parameters[i]);
  }
  wt_store_destroy(net->store);
  wt_graph_destroy(net->graph);
}

static float *download(const wt_parameter *like, wt_location location) {
  return location.memory
             ? like->backend->download(like->backend, location.memory, location.offset, wt_parameter_bytes(like))
             : NULL;
}

float *values_of(const wt_parameter *parameter) {
  return download(parameter, (wt_location){parameter->memory, 0});
}

float *pending_of(const wt_parameter *state) {
  return download(state, (wt_location){state->memory, wt_parameter_pending_offset(state)});
}

static float *multiply_factors(const wt_parameter *parameter, wt_gradient gradient) {
  const wt_backend *backend = parameter->backend;
  const int rows = parameter->shape.dims[0];
  const int columns = parameter->shape.dims[1];
  const size_t size = gradient.samples * sizeof(float);
  const float *by_row = backend->download(backend, gradient.values.memory, gradient.values.offset, rows * size);
  const float *by_column =
      backend->download(backend, gradient.by_column.memory, gradient.by_column.offset, columns * size);
  float *product = zeroed(wt_parameter_bytes(parameter));
  for (int i = 0; i < rows * columns; i++) {
    for (int sample = 0; sample < gradient.samples; sample++) {
      product[i] += by_row[sample * rows + i / columns] * by_column[sample * columns + i % columns];
    }
  }
  return product;
}

float *gradient_of(const wt_program *program, const wt_parameter *parameter) {
  for (int value = 0; value < program->fused.count; value++) {
    if (program->fused.values[value].parameter == parameter) {
      const wt_gradient gradient = wt_program_gradient(program, value);
      return gradient.samples > 0 ? multiply_factors(parameter, gradient) : download(parameter, gradient.values);
    }
  }
  return NULL;
}

int add_input(model *net, const char *name, dims sizes, wt_dtype dtype) {
  const wt_shape shape = shape_of(sizes);
  const int value = wt_graph_add_input(net->graph, name, &shape, dtype, &last_status);
  CHECK(value >= 0);
  return value;
}

static const wt_dtype STORED_TYPES[] = {
    [BFLOAT16] = WT_BFLOAT16, [Q4_0] = WT_Q4_0, [Q6_K] = WT_Q6_K, [FROZEN_STATE] = WT_FLOAT32};

// Values are `centre` give or take `spread`, and depend only on the parameter's number.
static int add_parameter(model *net, operand_role role, dims sizes, float centre, double spread) {
  CHECK(net->parameter_count < MOST_PARAMETERS);
  char name[16];
  snprintf(name, sizeof name, "weight %02d", net->parameter_count);
  const wt_shape shape = shape_of(sizes);
  const bool is_state = role == STATE || role == FROZEN_STATE;
  const wt_dtype dtype = STORED_TYPES[role];
  wt_parameter *floats = wt_parameter_create(name, &shape, WT_FLOAT32, false, &last_status);
  wt_parameter *parameter = wt_parameter_create(name, &shape, dtype, is_state, &last_status);
  CHECK(floats && wt_parameter_allocate(floats, wt_cpu_backend(), &last_status));
  CHECK(parameter && wt_parameter_allocate(parameter, net->store->backend, &last_status));
  const int count = wt_elements(&shape);
  wt_parameter_fill(floats, net->store, WT_FILL_UNIFORM, spread, 0, count);
  float *values = (float *)wt_parameter_data(floats);
  for (int i = 0; i < count; i++) {
    values[i] += centre;
  }
  wt_parameter_write(parameter, values, &(wt_transfer){.count = count});
  wt_parameter_destroy(floats);
  CHECK(wt_parameter_set_rate(parameter, dtype != WT_FLOAT32 || role == FROZEN_STATE ? 0 : 1, &last_status));
  net->parameters[net->parameter_count++] = parameter;
  CHECK(wt_store_assign(net->store, net->parameters, net->parameter_count, &last_status));
  const int value = wt_graph_add_parameter(net->graph, parameter, &last_status);
  CHECK(value >= 0);
  return value;
}

int add_operand(model *net, operand_role role, dims sizes) {
  if (role == IDS || role == TARGET) {
    return add_input(net, "positive", sizes, role == IDS ? WT_INT32 : WT_FLOAT32);
  }
  if (role == SAMPLE || role == POSITIVE) {
    const int input = add_input(net, role == POSITIVE ? "positive" : "signed", sizes, WT_FLOAT32);
    sizes.sizes[0] = sizes.sizes[0] == WT_UNKNOWN ? 1 : sizes.sizes[0];
    return add_binary(net, "mul", input, add_parameter(net, WEIGHT, sizes, 1, 0.25));
  }
  return add_parameter(net, role, sizes, role == STATE || role == FROZEN_STATE ? 1 : 0, 0.5);
}

static void set_attributes(model *net, const char *settings) {
  while (*settings) {
    char name[32] = "";
    const size_t length = strcspn(settings, "=");
    memcpy(name, settings, length);
    settings += length;
    double values[WT_MAX_ATTRIBUTE_VALUES];
    int count = 0;
    while (*settings == '=' || *settings == ',') {
      char *end = NULL;
      values[count++] = strtod(settings + 1, &end);
      settings = end;
    }
    settings += strspn(settings, " ");
    CHECK(wt_graph_set_attribute(net->graph, name, values, count, &last_status));
  }
}

int try_op(model *net, const char *op, const char *settings, inputs from) {
  set_attributes(net, settings);
  return wt_graph_add_node(net->graph, op, op, from.values, from.count, &last_status);
}

int add_op(model *net, const char *op, const char *settings, inputs from) {
  const int value = try_op(net, op, settings, from);
  CHECK(value >= 0);
  return value;
}

int add_unary(model *net, const char *op, const char *settings, int input) {
  return add_op(net, op, settings, (inputs){1, {input}});
}

int add_binary(model *net, const char *op, int first, int second) {
  return add_op(net, op, "", (inputs){2, {first, second}});
}

void add_output(model *net, int value) {
  CHECK(wt_graph_add_output(net->graph, value, &last_status));
}

static int width_of(const model *net, int value) {
  return wt_width(&net->graph->probes[value].out.shape);
}

int add_dense(model *net, int input, int units) {
  const int weight = add_operand(net, WEIGHT, (dims){{units, width_of(net, input)}});
  return add_op(net, "dense", "", (inputs){3, {input, weight, add_operand(net, WEIGHT, (dims){{units}})}});
}

int add_conv(model *net, int input, int filters, const char *settings) {
  const int weight = add_operand(net, WEIGHT, (dims){{filters, width_of(net, input), 3, 3}});
  return add_op(net, "conv2d", settings, (inputs){2, {input, weight}});
}

int add_batch_norm(model *net, int input, operand_role statistics) {
  inputs from = {5, {input}};
  for (int i = 1; i < from.count; i++) {
    from.values[i] = add_operand(net, i < 3 ? WEIGHT : statistics, (dims){{width_of(net, input)}});
  }
  return add_op(net, "batchNorm", "", from);
}
