// Padding is left out where nothing depends on it, and only there. That changes no number.
#include "tests/c/support/guarded_run.h"
#include "tests/c/support/model.h"

enum {
  WIDTH = 6,
  BATCH = 4,
  LENGTH = 11
};

// The third sample's mask has a hole, and the last has no token at all.
static const char *const MASKS[BATCH] = {"11111111111", "11000000000", "10011100000", "00000000000"};

typedef struct {
  model net;
  int mask;
  int first; // the dense layer before the attention
  int last;  // and the one after it
} encoder;

static encoder encoder_create(const char *attention, bool is_masked) {
  encoder made = {model_create()};
  model *net = &made.net;
  const int x = add_input(net, "x", (dims){{WT_UNKNOWN, WIDTH}}, WT_FLOAT32);
  made.mask = add_input(net, "mask", (dims){{WT_UNKNOWN}}, WT_FLOAT32);
  made.first = add_dense(net, x, WIDTH);
  const int keys = add_unary(net, "gelu", "", made.first);
  const inputs from = {is_masked ? 4 : 3, {add_dense(net, x, WIDTH), keys, add_dense(net, x, WIDTH), made.mask}};
  const int attended = add_unary(net, "dropout", "rate=0.2", add_op(net, "attention", attention, from));
  const int scale = add_operand(net, WEIGHT, (dims){{WIDTH}});
  made.last = add_dense(net, add_binary(net, "layerNorm", add_binary(net, "add", attended, x), scale), 9);
  return made;
}

static int masked(encoder *made, int rows) {
  return add_binary(&made->net, "mul", rows, add_unary(&made->net, "reshape", "shape=-1,1", made->mask));
}

static wt_program *run(const encoder *made) {
  wt_program *program = wt_program_compile(wt_cpu_backend(), made->net.graph, true, BATCH, LENGTH, &last_status);
  CHECK(program && wt_program_begin(program, BATCH, LENGTH, (wt_batch_context){.key = 7}, &last_status));
  float *x = wt_program_input(program, 0);
  float *mask = wt_program_input(program, made->mask);
  for (int i = 0; i < BATCH * LENGTH * WIDTH; i++) {
    x[i] = sinf((float)i);
  }
  for (int i = 0; mask && i < BATCH * LENGTH; i++) {
    mask[i] = MASKS[i / LENGTH][i % LENGTH] == '1' ? 1 : 0;
  }
  for (int sample = 0; sample < BATCH; sample++) {
    wt_program_seed(program)[sample] = 1;
  }
  run_guarded(program, TILES_REVERSED);
  return program;
}

static bool are_equal(const float *a, const float *b, int count) {
  for (int i = 0; i < count; i++) {
    if (a[i] != b[i]) {
      return false;
    }
  }
  return true;
}

static void check(encoder *made, int out, bool first_skips, bool last_skips) {
  model *net = &made->net;
  add_output(net, add_unary(net, "sum", "", add_unary(net, "tanh", "", out)));
  wt_program *skipping = run(made);
  CHECK(skipping->fused.values[made->first].fusion.skips_padding == first_skips);
  CHECK(skipping->fused.values[made->last].fusion.skips_padding == last_skips);
  wt_graph_keep_ops_apart(net->graph);
  wt_program *whole = run(made);
  CHECK(are_equal(wt_program_output(skipping, 0), wt_program_output(whole, 0), BATCH));
  for (int i = 0; i < net->parameter_count; i++) {
    const wt_parameter *weight = net->parameters[i];
    CHECK(are_equal(gradient_of(skipping, weight), gradient_of(whole, weight), wt_elements(&weight->shape)));
  }
  wt_program_destroy(skipping);
  wt_program_destroy(whole);
  model_destroy(net);
}

int main(void) {
  begin_case("a masked encoder with a masked sum");
  encoder made = encoder_create("heads=2 dropout=0.1", true);
  check(&made, masked(&made, made.last), true, true);

  begin_case("causal attention needs no mask");
  made = encoder_create("heads=3 causal=1 rotary=100", false);
  check(&made, masked(&made, made.last), true, true);

  begin_case("attention without a mask reads the padding's keys");
  made = encoder_create("heads=2", false);
  check(&made, masked(&made, made.last), false, true);

  begin_case("only the first row is taken");
  made = encoder_create("heads=2", false);
  check(&made, add_unary(&made.net, "slice", "axis=0 start=0 end=1", made.last), false, true);

  begin_case("a sum without a mask reads every row, but masked keys are still unneeded");
  made = encoder_create("heads=2", true);
  check(&made, made.last, true, false);

  begin_case("a root has no slope at zero");
  made = encoder_create("heads=2", true);
  check(&made, masked(&made, add_unary(&made.net, "sqrt", "", add_unary(&made.net, "abs", "", made.last))), true,
        false);

  begin_case("a mask that is computed says nothing beforehand");
  made = encoder_create("heads=2", false);
  const int inverted = add_unary(&made.net, "affine", "alpha=-1 beta=1", made.mask);
  const int column = add_unary(&made.net, "reshape", "shape=-1,1", inverted);
  check(&made, add_binary(&made.net, "mul", made.last, column), false, false);
}
