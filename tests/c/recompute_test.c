// Random graphs under random limits: recomputing activations changes no bit of a gradient or a running statistic.
#include "tests/c/support/guarded_run.h"
#include "tests/c/support/model.h"

#include <string.h>

enum {
  BATCH = 3,
  LENGTH = 5,
  WIDTH = 8,
  MOST_LAYERS = 40,
};

static int add_vector(model *net) {
  return add_operand(net, WEIGHT, (dims){{WIDTH}});
}

static int add_image_layer(model *net, int x) {
  const int image = add_unary(net, "reshape", "shape=-1,1,8", x);
  const int result =
      random_below(2) ? add_conv(net, image, WIDTH, "same=1") : add_unary(net, "maxPool2d", "size=2,1 same=1", image);
  return add_unary(net, "reshape", "shape=-1,8", result);
}

// Every value is [LENGTH, WIDTH], so any two can meet.
static int add_layer(model *net, int x, int other) {
  static const char *const UNARY[] = {"relu", "tanh", "gelu", "softmax", "affine"};
  static const char *const BINARY[] = {"add", "sub", "mul", "maximum", "swiglu"};
  switch (random_below(12)) {
    case 0:
      return add_batch_norm(net, x, random_below(3) ? STATE : FROZEN_STATE);
    case 1:
      return add_binary(net, "layerNorm", x, add_vector(net));
    case 2:
      return add_unary(net, "dropout", "rate=0.3", x);
    case 3:
      return add_op(net, "attention", random_below(2) ? "heads=2 dropout=0.2" : "rotary=100",
                    (inputs){3, {x, other, x}});
    case 4:
      return add_image_layer(net, x);
    case 5:
      return add_binary(net, "add", x, add_unary(net, random_below(2) ? "stopGradient" : "randomNormal", "", other));
    case 6:
    case 7:
      return add_dense(net, x, WIDTH);
    case 8:
    case 9:
      return add_unary(net, UNARY[random_below(5)], "", x);
    default:
      return add_binary(net, BINARY[random_below(5)], x, other);
  }
}

static model random_model(void) {
  model net = model_create();
  int values[MOST_LAYERS] = {add_dense(&net, add_input(&net, "x", (dims){{WT_UNKNOWN, 3}}, WT_FLOAT32), WIDTH)};
  const int layers = 4 + random_below(MOST_LAYERS - 4);
  int count = 1;
  for (; count < layers && net.parameter_count < MOST_PARAMETERS - 5; count++) {
    const int reach = random_below(8) ? wt_min(count, 4) : count;
    values[count] = add_layer(&net, values[count - 1], values[count - 1 - random_below(reach)]);
  }
  for (int i = random_below(3) ? 0 : random_below(net.parameter_count); i-- > 0;) {
    CHECK(wt_parameter_set_rate(net.parameters[i], 0, &last_status));
  }
  add_output(&net, add_unary(&net, "mean", "", add_binary(&net, "mul", values[count - 1], add_vector(&net))));
  return net;
}

// A hash of all that a step hands to the update.
static uint64_t run_step(const model *net, wt_program *program, const float *x, int length) {
  CHECK(wt_program_begin(program, BATCH, length, (wt_batch_context){7}, &last_status));
  memcpy(wt_program_input(program, 0), x, BATCH * length * 3 * sizeof(float));
  memcpy(wt_program_seed(program), x, BATCH * sizeof(float));
  for (int i = 0; i < net->parameter_count; i++) {
    if (net->parameters[i]->is_state) {
      memcpy(pending_of(net->parameters[i]), values_of(net->parameters[i]), wt_parameter_bytes(net->parameters[i]));
    }
  }
  run_guarded(program, TILES_IN_ORDER);

  uint64_t hash = wt_hash(wt_program_output(program, 0), BATCH * sizeof(float), 0);
  for (int i = 0; i < net->parameter_count; i++) {
    const wt_parameter *parameter = net->parameters[i];
    const float *values = parameter->is_state ? pending_of(parameter) : gradient_of(program, parameter);
    hash = values ? wt_hash(values, wt_parameter_bytes(parameter), hash) : hash;
  }
  return hash;
}

static wt_program *compile_within(const model *net, double bytes) {
  wt_program *program = wt_program_compile(wt_cpu_backend(), net->graph, true, BATCH, LENGTH, &last_status);
  CHECK(program && wt_program_limit(program, BATCH, bytes, &last_status));
  return program;
}

static int count_recomputed(const wt_program *program) {
  int count = 0;
  for (int i = 0; i < program->plan.instruction_count; i++) {
    count += program->plan.instructions[i].kind == WT_RECOMPUTE;
  }
  return count;
}

// Returns whether anything was recomputed.
static bool test_random_graph(int number) {
  begin_case("random graph %d", number);
  model net = random_model();
  const float *x = random_floats(BATCH * LENGTH * 3, -1, 1);
  wt_program *plain = compile_within(&net, INFINITY);
  wt_program *smallest = compile_within(&net, 0);
  const double limit = random_between(wt_program_bytes(smallest), wt_program_bytes(plain));
  wt_program *limited = compile_within(&net, limit);
  CHECK(count_recomputed(plain) == 0 && wt_program_bytes(smallest) <= wt_program_bytes(plain));
  CHECK(wt_program_bytes(limited) <= limit);
  const bool recomputes = count_recomputed(limited) > 0;

  for (int length = LENGTH; length >= LENGTH - 1; length--) {
    const uint64_t expected = run_step(&net, plain, x, length);
    CHECK(run_step(&net, smallest, x, length) == expected && run_step(&net, limited, x, length) == expected);
  }
  wt_program_destroy(plain);
  wt_program_destroy(smallest);
  wt_program_destroy(limited);
  model_destroy(&net);
  return recomputes;
}

static void test_deep_chain(void) {
  begin_case("a chain of 400 activations");
  model net = model_create();
  int x = add_dense(&net, add_input(&net, "x", (dims){{WT_UNKNOWN, 3}}, WT_FLOAT32), 256);
  for (int i = 0; i < 400; i++) {
    x = add_unary(&net, "tanh", "", x);
  }
  add_output(&net, add_unary(&net, "mean", "", x));
  const double activation = BATCH * LENGTH * 256 * sizeof(float);

  // The best that segments of one size can do is twice the root of the depth.
  wt_program *smallest = compile_within(&net, 0);
  CHECK(wt_program_bytes(smallest) < 45 * activation && count_recomputed(smallest) <= 400);
  wt_program *trimmed = compile_within(&net, 300 * activation);
  CHECK(wt_program_bytes(trimmed) <= 300 * activation && count_recomputed(trimmed) < 140);
  wt_program_destroy(smallest);
  wt_program_destroy(trimmed);
  model_destroy(&net);
}

int main(void) {
  int recomputing = 0;
  for (int number = 0; number < 200; number++) {
    recomputing += test_random_graph(number);
  }
  CHECK(recomputing > 120);
  test_deep_chain();
  return 0;
}
