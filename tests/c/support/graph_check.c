#include "tests/c/support/graph_check.h"

#include "kernels_simd/vector.h"
#include "ops/families.h"
#include "tests/c/support/guarded_run.h"
#include "tests/c/support/reference.h"

#include <string.h>

// Both are shares of a tensor's size. The floor is for gradients that cancel to nothing.
static const double FORWARD_TOLERANCE = 1e-5;
static const double GRADIENT_TOLERANCE = 1e-4;
static const double GRADIENT_FLOOR = 1e-6;
// Differences are taken in double precision, so the step can be too short to cross a kink.
static const double STEP = 1e-8;

enum {
  MOST_VALUES = 256,
  // Beyond this many weights times values, a gradient is checked along a random direction instead of by element.
  ELEMENTWISE_BUDGET = 100 * 1000,
};

// One batch, with every value of the graph as the reference has it.
typedef struct {
  model *net;
  wt_program *program;
  int out;
  int batch;
  int length;
  float *seed;
  wt_call *calls; // of the ops as they are before fusion
  double *values[MOST_VALUES];
  double cost;
} trial;

static int size_of(const trial *test, int value) {
  return wt_elements(&test->calls[value].out.shape);
}

static bool is_live(const trial *test, int value) {
  return test->calls[value].name != NULL;
}

static void begin(trial *test) {
  CHECK(wt_program_begin(test->program, test->batch, test->length, REFERENCE_CONTEXT, &last_status));
}

static double draw_input(const wt_value *input) {
  if (input->tensor.dtype == WT_INT32) {
    if (input->indices.may_be_negative && random_below(4) == 0) {
      return -1;
    }
    return random_below(input->indices.limit > 0 ? input->indices.limit : 100);
  }
  return (float)(strcmp(input->name, "positive") == 0 ? random_between(0.1, 1) : random_between(-4, 4));
}

static double stored_value(const wt_value *value, int index) {
  const wt_parameter *parameter = value->parameter;
  if (!parameter) {
    return value->constant[index];
  }
  float widened = 0;
  wt_parameter_read(parameter, &widened, &(wt_transfer){.first = index, .count = 1});
  return widened;
}

static void infer_apart(trial *test) {
  wt_graph apart = *test->net->graph;
  wt_graph_keep_ops_apart(&apart);
  wt_program *program = wt_program_compile(wt_cpu_backend(), &apart, test->program->extent.training, test->batch,
                                           test->length, &last_status);
  CHECK(program);
  test->calls = zeroed(apart.count * sizeof(wt_call));
  memcpy(test->calls, program->plan.calls, apart.count * sizeof(wt_call));
  wt_program_destroy(program);
}

static void draw_batch(trial *test) {
  const wt_graph *graph = test->net->graph;
  CHECK(graph->count <= MOST_VALUES);
  begin(test);
  infer_apart(test);
  test->seed = random_floats(test->batch, 0.5, 1.5);
  test->cost = 0;
  for (int v = 0; v < graph->count; v++) {
    const wt_value *value = &graph->values[v];
    const int size = is_live(test, v) ? size_of(test, v) : 0;
    test->values[v] = zeroed(size * sizeof(double));
    test->cost += size;
    for (int i = 0; value->kind != WT_VALUE_NODE && i < size; i++) {
      test->values[v][i] = value->kind == WT_VALUE_INPUT ? draw_input(value) : stored_value(value, i);
    }
  }
}

static void feed(const trial *test, int value) {
  void *input = wt_program_input(test->program, value);
  CHECK(input && test->values[value]);
  const bool holds_ids = test->net->graph->values[value].tensor.dtype == WT_INT32;
  for (int i = size_of(test, value) - 1; i >= 0; i--) {
    if (holds_ids) {
      ((int32_t *)input)[i] = (int32_t)test->values[value][i];
    } else {
      ((float *)input)[i] = (float)test->values[value][i];
    }
  }
}

static void check_no_overlap(const wt_plan *plan) {
  for (int i = 0; i < plan->buffer_count; i++) {
    const wt_buffer *a = &plan->buffers[i];
    if (a->value >= 0) {
      continue;
    }
    const wt_buffer *host = &plan->buffers[a->host];
    CHECK(host->first <= a->first && a->last <= host->last && a->bytes <= host->bytes);
    CHECK(fmod(host->offset, 16) == 0 && host->offset + host->bytes <= plan->arena_bytes);
    for (int j = 0; a == host && j < i; j++) {
      const wt_buffer *b = &plan->buffers[j];
      const bool together = b->value < 0 && b->host == j && a->first <= b->last && b->first <= a->last;
      CHECK(!together || a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset);
    }
  }
}

static void run(trial *test, tile_order order) {
  const wt_graph *graph = test->net->graph;
  begin(test);
  check_no_overlap(&test->program->plan);
  memset(test->program->arena, 0xFF, (size_t)test->program->arena_bytes);
  for (int v = 0; v < graph->count; v++) {
    const wt_parameter *parameter = graph->values[v].parameter;
    if (graph->values[v].kind == WT_VALUE_INPUT && is_live(test, v)) {
      feed(test, v);
    } else if (parameter && parameter->is_state) {
      memcpy(pending_of(parameter), values_of(parameter), wt_parameter_bytes(parameter));
    }
  }
  if (test->program->extent.training) {
    memcpy(wt_program_seed(test->program), test->seed, test->batch * sizeof(float));
  }
  run_guarded(test->program, order);
}

// Returns the loss. While a weight is nudged, a stopGradient keeps the value that it had.
static double run_reference(const trial *test, bool nudged) {
  const wt_graph *graph = test->net->graph;
  for (int v = 0; v < graph->count; v++) {
    const wt_value *node = &graph->values[v];
    if (node->kind != WT_VALUE_NODE || !is_live(test, v) || (nudged && node->op->rules == &WT_STOP_GRADIENT_RULES)) {
      continue;
    }
    const double *in[WT_MAX_INPUTS] = {0};
    for (int i = 0; i < node->input_count; i++) {
      in[i] = test->values[node->inputs[i]];
    }
    reference_forward(test->values[v], in, &test->calls[v]);
  }
  double loss = 0;
  for (int sample = 0; sample < test->batch; sample++) {
    loss += test->seed[sample] * test->values[graph->outputs[0]][sample];
  }
  return loss;
}

static void nudge(const trial *test, const wt_parameter *weight, const float *direction, double distance) {
  const wt_graph *graph = test->net->graph;
  for (int v = 0; v < graph->count; v++) {
    const int size = graph->values[v].parameter == weight && is_live(test, v) ? size_of(test, v) : 0;
    CHECK(test->values[v]);
    for (int i = 0; i < size; i++) {
      test->values[v][i] = values_of(weight)[i] + distance * direction[i];
    }
  }
}

static double slope_along(const trial *test, const wt_parameter *weight, const float *direction) {
  nudge(test, weight, direction, STEP);
  const double above = run_reference(test, true);
  nudge(test, weight, direction, -STEP);
  const double below = run_reference(test, true);
  nudge(test, weight, direction, 0);
  return (above - below) / (2 * STEP);
}

static void check_gradient(const trial *test, const wt_parameter *weight) {
  const int size = wt_elements(&weight->shape);
  const float *gradient = gradient_of(test->program, weight);
  gradient = gradient ? gradient : zeroed(size * sizeof(float));

  float *direction = random_floats(size, -1, 1);
  double along = 0;
  double squares = 0;
  for (int i = 0; i < size; i++) {
    along += (double)gradient[i] * direction[i];
    squares += (double)gradient[i] * gradient[i];
  }
  begin_part("gradient of %s, batch %d, length %d", weight->name, test->batch, test->length);
  CHECK(is_close(along, slope_along(test, weight, direction), GRADIENT_TOLERANCE * sqrt(squares) + GRADIENT_FLOOR));

  memset(direction, 0, size * sizeof(float));
  const double tolerance = GRADIENT_TOLERANCE * sqrt(squares / size) + GRADIENT_FLOOR;
  for (int i = 0; size * test->cost <= ELEMENTWISE_BUDGET && i < size; i++) {
    direction[i] = 1;
    CHECK(is_close(gradient[i], slope_along(test, weight, direction), tolerance));
    direction[i] = 0;
  }
}

static bool is_trained(const wt_parameter *parameter) {
  return wt_parameter_is_trainable(parameter) && !parameter->is_state;
}

static void check_batch(trial *test) {
  const bool training = test->program->extent.training;
  begin_part("%s, batch %d, length %d", training ? "training" : "prediction", test->batch, test->length);
  draw_batch(test);
  run(test, TILES_IN_ORDER);
  run_reference(test, false);
  CHECK(all_close(wt_program_output(test->program, 1), test->values[test->out], size_of(test, test->out),
                  FORWARD_TOLERANCE));
  for (int i = 0; training && i < test->net->parameter_count; i++) {
    if (is_trained(test->net->parameters[i])) {
      check_gradient(test, test->net->parameters[i]);
    }
  }
}

static wt_program *compile(const trial *test, bool training, int batch) {
  wt_program *program =
      wt_program_compile(wt_cpu_backend(), test->net->graph, training, batch, LONGEST_SEQUENCE, &last_status);
  CHECK(program);
  return program;
}

// Runs the last batch again on a program of its own, in which `only`, unless NULL, is the one weight left to train.
static void check_same_gradients(const trial *test, const wt_parameter *only) {
  model *net = test->net;
  begin_part("the same bits, training %s", only ? only->name : "every weight");
  double rates[MOST_PARAMETERS] = {0};
  for (int i = 0; i < net->parameter_count; i++) {
    wt_parameter *parameter = net->parameters[i];
    rates[i] = parameter->rate;
    parameter->rate = only && parameter != only && !parameter->is_state ? 0 : rates[i];
  }
  trial again = *test;
  again.program = compile(test, true, test->batch);
  run(&again, TILES_REVERSED);
  CHECK(
      same_bits(wt_program_output(again.program, 0), wt_program_output(test->program, 0), test->batch * sizeof(float)));
  for (int i = 0; i < net->parameter_count; i++) {
    wt_parameter *parameter = net->parameters[i];
    const float *expected = is_trained(parameter) ? gradient_of(test->program, parameter) : NULL;
    const float *actual = gradient_of(again.program, parameter);
    CHECK(expected ? actual && same_bits(actual, expected, wt_parameter_bytes(parameter)) : !actual);
    parameter->rate = rates[i];
  }
  wt_program_destroy(again.program);
}

// Each value of `out` counts for a random amount. The last weight gives even an op without gradients something to
// train.
static void add_loss(model *net, int out) {
  const wt_shape *shape = wt_graph_shape(net->graph, out, LONGEST_SEQUENCE, &last_status);
  CHECK(shape);
  dims sizes = {0};
  memcpy(sizes.sizes, shape->dims, shape->rank * sizeof(int));
  shape = wt_graph_shape(net->graph, out, LONGEST_SEQUENCE + 1, &last_status);
  if (shape && shape->rank > 0 && shape->dims[0] != sizes.sizes[0]) {
    sizes.sizes[0] = WT_UNKNOWN;
  }
  const int total = add_unary(net, "sum", "", add_binary(net, "mul", out, add_input(net, "signed", sizes, WT_FLOAT32)));
  add_output(net, add_binary(net, "add", total, add_operand(net, WEIGHT, (dims){0})));
  add_output(net, out);
}

void check_graph(model *net, int out, int batch) {
  add_loss(net, out);
  trial test = {.net = net, .out = out};
  for (int training = 0; training < 2; training++) {
    wt_program_destroy(test.program);
    test.program = compile(&test, training, batch);
    test.batch = 1;
    test.length = 2;
    check_batch(&test);
    test.batch = batch;
    test.length = LONGEST_SEQUENCE;
    check_batch(&test);
  }
  // Once `out` is no output, the plan is free to overwrite it.
  net->graph->output_count = 1;
  check_same_gradients(&test, NULL);
  for (int i = 0; i < net->parameter_count; i++) {
    if (gradient_of(test.program, net->parameters[i])) {
      check_same_gradients(&test, net->parameters[i]);
    }
  }
  wt_program_destroy(test.program);
}

void check_op(const op_case *test) {
  const wt_shape first = shape_of(test->operands[0].shape);
  const wt_shape second = shape_of(test->operands[1].shape);
  begin_case("%s %s %s %s", test->op, wt_shape_describe(&first).text, wt_shape_describe(&second).text, test->settings);
  model net = model_create();
  inputs from = {0};
  for (; from.count < 5 && test->operands[from.count].role != NO_OPERAND; from.count++) {
    from.values[from.count] = add_operand(&net, test->operands[from.count].role, test->operands[from.count].shape);
  }
  const int out = add_op(&net, test->op, test->settings, from);
  wt_shape expected = shape_of(test->out);
  expected.batch = 1;
  const wt_shape *shape = wt_graph_shape(net.graph, out, LONGEST_SEQUENCE, &last_status);
  CHECK(shape && wt_shape_equal(shape, &expected));
  check_graph(&net, out, 3);
  model_destroy(&net);
}
