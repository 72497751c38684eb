// At a small batch, a dense layer's weight gradient is worked out in the update. It trains as a stored gradient does.
#include "base/random.h"
#include "tests/c/support/training.h"

enum {
  INPUTS = 301, // so that segments begin and end within rows
  UNITS = 131,
  COUNT = 16
};

// Samples with an axis more get a stored gradient.
static training *run_create(bool is_factored, bool is_transposed, int batch_size) {
  training *run = training_create();
  model *net = &run->net;
  int x = add_input(net, "x", (dims){{INPUTS}}, WT_FLOAT32);
  x = add_unary(net, "reshape", is_factored ? "shape=-1" : "shape=1,-1", x);
  const int weight = add_operand(net, WEIGHT, is_transposed ? (dims){{INPUTS, UNITS}} : (dims){{UNITS, INPUTS}});
  for (int i = 0; i < INPUTS * UNITS; i++) {
    values_of(net->parameters[0])[i] = (wt_random_uniform(1, i) - 0.5F) / 8;
  }
  x = add_op(net, "dense", is_transposed ? "transposed=1" : "", (inputs){2, {x, weight}});
  add_output(net, add_unary(net, "sum", "", add_unary(net, "square", "", add_unary(net, "tanh", "", x))));

  float *samples = zeroed(COUNT * INPUTS * sizeof(float));
  for (int i = 0; i < COUNT * INPUTS; i++) {
    samples[i] = wt_random_uniform(2, i) - 0.5F;
  }
  add_column(run->samples, "x", WT_FLOAT32, samples, COUNT, INPUTS);
  run->options = (wt_train_options){.total_steps = 3, .batch_size = batch_size, .accumulate = 1};
  return run;
}

static void check_same_training(bool is_transposed, int batch_size, int accumulate, double clip_norm) {
  begin_case("transposed %d, batch %d, accumulate %d, clipNorm %g", is_transposed, batch_size, accumulate, clip_norm);
  training *runs[2];
  for (int is_factored = 0; is_factored < 2; is_factored++) {
    training *run = runs[is_factored] = run_create(is_factored, is_transposed, batch_size);
    run->optimizer_type = clip_norm > 0 ? WT_SGD : WT_ADAM;
    run->options.accumulate = accumulate;
    run->options.clip_norm = clip_norm;
    training_start(run);
    train_to_end(run, NEVER);
    CHECK((run->optimizer->segments[0].gradient.samples > 0) == is_factored);
  }
  const double norm = wt_optimizer_norm(runs[0]->optimizer);
  CHECK(norm > clip_norm && is_close(wt_optimizer_norm(runs[1]->optimizer), norm, 1e-5 * norm));
  const float *stored = values_of(runs[0]->net.parameters[0]);
  const float *factored = values_of(runs[1]->net.parameters[0]);
  for (int i = 0; i < INPUTS * UNITS; i++) {
    CHECK(is_close(factored[i], stored[i], clip_norm > 0 ? 1e-7 : 0));
  }
  training_destroy(runs[0]);
  training_destroy(runs[1]);
}

static void test_overflow_leaves_no_trace(void) {
  begin_case("a factored gradient that is too large to square is not applied");
  training *run = run_create(true, false, COUNT);
  float *first_sample = wt_samples_column(run->samples, "x")->records[0].data;
  first_sample[0] = 1e25F;
  for (int unit = 0; unit < UNITS; unit++) {
    values_of(run->net.parameters[0])[unit * INPUTS] = 0;
  }
  training_start(run);
  const uint64_t before = fingerprint(run);
  CHECK(next_event(run, NEVER) == WT_FAILED && failed_with(WT_NON_FINITE, "gradients"));
  CHECK(fingerprint(run) == before);
  training_destroy(run);
}

int main(void) {
  static const int BATCHES[] = {1, 2, 7, COUNT};
  for (int i = 0; i < 8; i++) {
    check_same_training(i % 2, BATCHES[i / 2], 1, 0);
    check_same_training(i % 2, BATCHES[i / 2], 1, 0.5);
  }
  check_same_training(false, 3, 2, 0);
  test_overflow_leaves_no_trace();
}
