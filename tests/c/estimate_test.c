// What the core says that a run will allocate, against the sizes of the blocks that AddressSanitizer then hands out.
#include "tests/c/support/training.h"
#include "train/evaluator.h"

#include <sanitizer/allocator_interface.h>

// The CPU backend's memory is a block of the heap.
static double size_of(const void *block) {
  return block ? (double)__sanitizer_get_allocated_size(block) : 0;
}

static wt_run_bytes estimate_of(const training *run) {
  const int samples = wt_samples_count(run->samples);
  const wt_run_outline outline = {
      .parameters = run->net.parameters,
      .parameter_count = run->net.parameter_count,
      .optimizer = run->optimizer_type,
      .momentum = run->optimizer_options.momentum,
      .samples = samples,
      .validation_samples = run->options.held_out > 0 ? samples : 0,
      .accumulate = run->options.accumulate,
      .restores_best = run->options.early_stopping.restore_best,
      .has_checkpoint = true,
  };
  wt_run_bytes bytes;
  wt_trainer_estimate(&outline, &bytes);
  return bytes;
}

static void check_run(training *run) {
  const wt_run_bytes said = estimate_of(run);
  training_start(run);
  const wt_trainer *trainer = run->trainer;
  CHECK(said.moments[0] == size_of(run->optimizer->moments[0]));
  CHECK(said.moments[1] == size_of(run->optimizer->moments[1]));
  CHECK(said.gradient_sums == size_of(trainer->gradient_sums));
  CHECK(said.best_weights == size_of(trainer->best_weights));
  const double validation_order = trainer->validator ? size_of(trainer->validator->order) : 0;
  CHECK(said.orders == size_of(trainer->members) + size_of(trainer->order) + validation_order);
  CHECK(said.messages == 0);

  wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
  CHECK(wt_trainer_attach(run->trainer, manager, &last_status));
  wt_save *save = wt_checkpoint_save(manager, "ckpt-1", &last_status);
  CHECK(save && wt_save_poll(save, &last_status) == WT_DONE);
  CHECK(said.save_buffer == size_of(wt_save_next_chunk(save)->data));
  wt_save_destroy(save);
  training_destroy(run);
  wt_checkpoint_manager_destroy(manager);
}

static void test_every_option(void) {
  begin_case("AdamW with accumulation, validation and the best weights");
  check_run(classifier_create());
}

static void test_sgd(double momentum) {
  begin_case("SGD with a momentum of %g, and a frozen weight", momentum);
  training *run = classifier_create();
  run->optimizer_type = WT_SGD;
  run->optimizer_options.momentum = momentum;
  run->options = (wt_train_options){.total_steps = 1, .batch_size = 4, .accumulate = 1};
  CHECK(wt_parameter_set_rate(run->net.parameters[0], 0, &last_status));
  check_run(run);
}

static void test_column_overhead(void) {
  begin_case("a column's lists stay within its overhead, though they double");
  wt_samples *samples = wt_samples_create(&last_status);
  wt_column *column = wt_samples_add_column(samples, "x", "x", WT_FLOAT32, 0, &last_status);
  for (int count = 1; count <= 40; count++) {
    const double before = size_of(column->records);
    CHECK(wt_column_append(column, 1, 1, &last_status));
    const double after = size_of(column->records);
    const double peak = after > before ? before + after : after;
    CHECK(peak <= count * wt_column_overhead(false));
    CHECK(peak + size_of((void *)column->blocks) + count * WT_CACHE_LINE <= count * wt_column_overhead(true));
  }
  wt_samples_destroy(samples);
}

int main(void) {
  test_every_option();
  test_sgd(0);
  test_sgd(0.9);
  test_column_overhead();
}
