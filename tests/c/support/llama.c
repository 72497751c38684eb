#include "tests/c/support/llama.h"

#include <stdio.h>

static int add_matrix(model *net, const llama_shape *shape, int rows, int columns) {
  return shape->add_weight(net, shape->rank > 0 ? BFLOAT16 : WEIGHT, (dims){{rows, columns}});
}

static int add_norm(model *net, const llama_shape *shape, int input) {
  const int weight = shape->add_weight(net, shape->rank > 0 ? FROZEN_STATE : WEIGHT, (dims){{shape->width}});
  return add_binary(net, "rmsNorm", input, weight);
}

static int project(model *net, const llama_shape *shape, int input, int units) {
  return add_binary(net, "dense", input, add_matrix(net, shape, units, shape->width));
}

static int project_with_adapter(model *net, const llama_shape *shape, int input, int units) {
  const int base = project(net, shape, input, units);
  if (shape->rank == 0) {
    return base;
  }
  const int down = add_binary(net, "dense", input, shape->add_weight(net, WEIGHT, (dims){{shape->rank, shape->width}}));
  const int scaled = add_unary(net, "affine", "alpha=2", down);
  const int up = add_binary(net, "dense", scaled, shape->add_weight(net, WEIGHT, (dims){{units, shape->rank}}));
  return add_binary(net, "add", base, up);
}

static int add_attention(model *net, const llama_shape *shape, int input) {
  const int key_width = shape->width / shape->heads * shape->key_heads;
  const int queries = project_with_adapter(net, shape, input, shape->width);
  const int keys = project(net, shape, input, key_width);
  const int values = project_with_adapter(net, shape, input, key_width);
  char settings[96];
  snprintf(settings, sizeof settings, "heads=%d keyValueHeads=%d causal=1 rotary=%d", shape->heads, shape->key_heads,
           shape->positions > 0 ? 0 : 10000);
  return project(net, shape, add_op(net, "attention", settings, (inputs){3, {queries, keys, values}}), shape->width);
}

static int add_mlp(model *net, const llama_shape *shape, int input) {
  const int gate = project(net, shape, input, shape->inner);
  const int inner = add_binary(net, "swiglu", gate, project(net, shape, input, shape->inner));
  return add_binary(net, "dense", inner, add_matrix(net, shape, shape->width, shape->inner));
}

llama add_llama(model *net, llama_shape shape) {
  shape.add_weight = shape.add_weight ? shape.add_weight : add_operand;
  const int table = add_matrix(net, &shape, shape.vocabulary, shape.width);
  int x = add_binary(net, "embedding", add_input(net, "ids", (dims){{WT_UNKNOWN}}, WT_INT32), table);
  if (shape.positions > 0) {
    x = add_binary(net, "positionEmbedding", x, add_matrix(net, &shape, shape.positions, shape.width));
  }
  for (int layer = 0; layer < shape.layers; layer++) {
    x = add_binary(net, "add", x, add_attention(net, &shape, add_norm(net, &shape, x)));
    x = add_binary(net, "add", x, add_mlp(net, &shape, add_norm(net, &shape, x)));
  }
  return (llama){add_norm(net, &shape, x), table};
}

int add_token_loss(model *net, llama body) {
  const int targets = add_input(net, "targets", (dims){{WT_UNKNOWN}}, WT_INT32);
  const int losses = add_op(net, "vocabularyCrossEntropy", "", (inputs){3, {body.hidden, body.table, targets}});
  const int one = wt_graph_add_constant(net->graph, &(wt_shape){0}, (float[]){1}, &last_status);
  const int count = add_binary(net, "maximum", add_input(net, WT_WEIGHT_COLUMN, (dims){0}, WT_FLOAT32), one);
  return add_binary(net, "div", add_unary(net, "sum", "", losses), count);
}
