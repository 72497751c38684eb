// Whole networks against the reference: what autodiff and the memory plan must get right between ops.
#include "tests/c/support/graph_check.h"

static int relu(model *net, int input) {
  return add_unary(net, "relu", "", input);
}

static int classify(model *net, int features) {
  const int logits = add_dense(net, features, 4);
  return add_binary(net, "crossEntropy", logits, add_operand(net, IDS, (dims){0}));
}

static int perceptron(model *net) {
  const int hidden = relu(net, add_dense(net, add_input(net, "x", (dims){{6}}, WT_FLOAT32), 9));
  return classify(net, add_unary(net, "dropout", "rate=0.25", hidden));
}

static int convolutional(model *net) {
  int x = add_input(net, "x", (dims){{8, 8, 1}}, WT_FLOAT32);
  for (int filters = 3; filters <= 5; filters += 2) {
    x = add_unary(net, "maxPool2d", "strides=2,2", relu(net, add_conv(net, x, filters, "same=1")));
  }
  return classify(net, add_unary(net, "reshape", "shape=-1", x));
}

static int residual(model *net) {
  int x = add_input(net, "x", (dims){{8, 7, 3}}, WT_FLOAT32);
  x = relu(net, add_batch_norm(net, add_conv(net, x, 5, "strides=2,2 padding=1,1,1,1"), STATE));
  for (int block = 0; block < 2; block++) {
    const int branch = add_batch_norm(net, add_conv(net, x, 5, "same=1"), block ? STATE : FROZEN_STATE);
    x = relu(net, add_binary(net, "add", branch, x));
  }
  return classify(net, add_unary(net, "mean", "axes=0,1", x));
}

static int squeeze_and_excite(model *net) {
  const int x = add_unary(net, "hardSwish", "", add_operand(net, SAMPLE, (dims){{3, 4, 5}}));
  const int gate = add_dense(net, add_unary(net, "mean", "axes=0,1 keep=1", x), 5);
  return add_binary(net, "mul", x, add_unary(net, "hardSigmoid", "", gate));
}

static int attention(model *net) {
  const int ids = add_operand(net, IDS, (dims){{WT_UNKNOWN}});
  const int table = add_operand(net, WEIGHT, (dims){{7, 6}});
  const int x = add_binary(net, "embedding", ids, table);
  const int scores = add_binary(net, "matMul", add_dense(net, x, 6), add_unary(net, "permute", "axes=1,0", x));
  const int mixed = add_binary(net, "add", x, add_binary(net, "matMul", add_unary(net, "softmax", "", scores), x));
  const int normed = add_binary(net, "layerNorm", mixed, add_operand(net, WEIGHT, (dims){{6}}));
  return add_binary(net, "dense", normed, table);
}

static int value_used_twice_by_one_op(model *net) {
  const int x = add_operand(net, SAMPLE, (dims){{5}});
  const int doubled = add_binary(net, "add", x, x);
  const int squared = add_binary(net, "mul", doubled, doubled);
  return add_op(net, "concat", "", (inputs){3, {squared, x, squared}});
}

// Both sides of an add share one gradient buffer, which neither may overwrite early.
static int shared_gradient(model *net) {
  const int first = add_operand(net, WEIGHT, (dims){{5}});
  const int both = add_binary(net, "add", add_unary(net, "tanh", "", first), add_operand(net, WEIGHT, (dims){{5}}));
  return add_binary(net, "mul", add_operand(net, SAMPLE, (dims){{5}}), add_unary(net, "tanh", "", both));
}

static int view_outlives_its_source(model *net) {
  const int x = add_operand(net, SAMPLE, (dims){{6}});
  const int view = add_unary(net, "stopGradient", "", add_unary(net, "reshape", "shape=6", x));
  return add_binary(net, "mul", add_unary(net, "sigmoid", "", x), view);
}

static int parameter_used_twice(model *net) {
  const int x = add_input(net, "x", (dims){{4}}, WT_FLOAT32);
  const int weight = add_operand(net, WEIGHT, (dims){{4, 4}});
  return add_binary(net, "dense", add_unary(net, "tanh", "", add_binary(net, "dense", x, weight)), weight);
}

static int constant_and_dead_branch(model *net) {
  const int x = add_operand(net, SAMPLE, (dims){{3}});
  add_dense(net, x, 2);
  const int constant = wt_graph_add_constant(net->graph, &(wt_shape){0, 1, {3}}, (float[]){1, -2, 3}, &last_status);
  return add_binary(net, "mul", add_unary(net, "square", "", constant), x);
}

static int random_node(model *net, int a, int b) {
  static const char *const UNARY[] = {"tanh", "sigmoid", "silu", "softmax", "stopGradient"};
  static const char *const BINARY[] = {"add", "add", "sub", "mul"};
  switch (random_below(8)) {
    case 0:
      return add_dense(net, a, 5);
    case 1:
      return add_unary(net, "reshape", "shape=2,5", a);
    case 2:
      return add_unary(net, "affine", "alpha=0.5 beta=0.1", a);
    case 3:
      return add_unary(net, UNARY[random_below(5)], "", a);
    default:
      return add_binary(net, BINARY[random_below(4)], a, add_unary(net, random_below(2) ? "tanh" : "affine", "", b));
  }
}

// Random wiring finds the lifetimes and in-place chains that no list of networks has.
static int randomly_wired(model *net) {
  int values[12] = {add_unary(net, "tanh", "", add_operand(net, SAMPLE, (dims){{2, 5}}))};
  for (int i = 1; i < 12; i++) {
    const int recent = values[wt_max(0, i - 1 - random_below(2))];
    values[i] = random_node(net, recent, values[random_below(i)]);
  }
  return add_binary(net, "add", values[11], values[random_below(11)]);
}

static void check_network(const char *name, int number, int (*build)(model *net)) {
  begin_case("%s %d", name, number);
  model net = model_create();
  check_graph(&net, build(&net), 4);
  model_destroy(&net);
}

int main(void) {
  check_network("perceptron", 0, perceptron);
  check_network("convolutional", 0, convolutional);
  check_network("residual", 0, residual);
  check_network("squeeze and excite", 0, squeeze_and_excite);
  check_network("attention", 0, attention);
  check_network("value used twice by one op", 0, value_used_twice_by_one_op);
  check_network("shared gradient", 0, shared_gradient);
  check_network("view outlives its source", 0, view_outlives_its_source);
  check_network("constant and dead branch", 0, constant_and_dead_branch);
  for (int number = 0; number < 40; number++) {
    check_network("randomly wired", number, randomly_wired);
  }
  check_network("parameter used twice", 0, parameter_used_twice);
}
