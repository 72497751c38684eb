// A run ends in the same bits however it is paused, cancelled, saved and restored.
#include "tests/c/support/callbacks.h"
#include "tests/c/support/training.h"

typedef struct {
  uint64_t fingerprint;
  int polls;
} ending;

static ending uninterrupted(void) {
  training *run = classifier_create();
  training_start(run);
  train_to_end(run, NEVER);
  const ending result = {fingerprint(run), run->polls};
  training_destroy(run);
  return result;
}

static void test_pausing_after_every_tile(void) {
  begin_case("pausing after every tile");
  training *run = classifier_create();
  training_start(run);
  CHECK(wt_trainer_advance(run->trainer, AT_ONCE, &last_status) == WT_PAUSED);
  train_to_end(run, AT_ONCE);
  CHECK(fingerprint(run) == uninterrupted().fingerprint);
  training_destroy(run);
}

// Before each step and each validation goes through, it is cancelled at its first poll, then its second, and so on.
static void test_cancelling_at_every_poll(void) {
  begin_case("cancelling at every poll");
  training *run = classifier_create();
  training_start(run);
  int cancels = 0;
  int polls_allowed = 0;
  for (wt_outcome outcome = WT_STEP; outcome != WT_DONE;) {
    const uint64_t before = fingerprint(run);
    run->cancel_at = run->polls + ++polls_allowed;
    outcome = next_event(run, NEVER);
    CHECK(outcome != WT_FAILED);
    if (outcome == WT_CANCELLED) {
      CHECK(run->polls == run->cancel_at && fingerprint(run) == before);
      cancels++;
    } else {
      polls_allowed = 0;
    }
  }
  const ending expected = uninterrupted();
  CHECK(fingerprint(run) == expected.fingerprint && cancels > expected.polls * 9 / 10);
  training_destroy(run);
}

static void test_only_the_update_writes(void) {
  begin_case("only the update writes, and it cannot be stopped");
  training *run = classifier_create();
  training_start(run);
  const uint64_t before = fingerprint(run);
  CHECK(wt_trainer_advance(run->trainer, NEVER, &last_status) == WT_WRITE_DUE && fingerprint(run) == before);
  run->cancel_at = run->polls + 1;
  CHECK(wt_trainer_advance(run->trainer, AT_ONCE, &last_status) == WT_STEP && fingerprint(run) != before);
  CHECK(wt_trainer_advance(run->trainer, NEVER, &last_status) == WT_CANCELLED);
  training_destroy(run);
}

static void test_cancel_lands_inside_one_op(void) {
  begin_case("a cancel lands inside one long op");
  training *run = training_create();
  const int x = add_input(&run->net, "x", (dims){{1 << 17}}, WT_FLOAT32);
  const int shifted = add_binary(&run->net, "add", x, add_operand(&run->net, WEIGHT, (dims){0}));
  add_output(&run->net, add_unary(&run->net, "mean", "", shifted));
  add_column(run->samples, "x", WT_FLOAT32, random_floats(1 << 17, 1, 2), 1, 1 << 17);
  training_start(run);

  wt_program *program = run->program;
  CHECK(wt_program_begin(program, 1, 1, (wt_batch_context){0}, &last_status));
  float *values = wt_program_input(program, x);
  CHECK(wt_program_download(program, shifted) == values);
  for (int i = 0; i < 1 << 17; i++) {
    values[i] = 1;
  }
  run->cancel_at = 3;
  CHECK(wt_program_run(program, run->executor, NEVER) == WT_CANCELLED);
  CHECK(program->instruction == 0 && program->dispatch.tile == 2);
  CHECK(values[2 * WT_TILE_ELEMENTS - 1] != 1 && values[2 * WT_TILE_ELEMENTS] == 1);
  training_destroy(run);
}

static void test_non_finite_step(float bad_value) {
  begin_case("a step on %g leaves no trace", bad_value);
  training *run = classifier_create();
  training_start(run);
  CHECK(next_event(run, NEVER) == WT_STEP);

  // The last sample of the next step, so that an earlier batch of it has already run.
  float *value = wt_samples_column(run->samples, "x")->records[run->trainer->order[15]].data;
  const float good_value = *value;
  const uint64_t before = fingerprint(run);
  *value = bad_value;
  CHECK(next_event(run, NEVER) == WT_FAILED && failed_with(WT_NON_FINITE, "step 2"));
  CHECK(fingerprint(run) == before);

  *value = good_value;
  train_to_end(run, NEVER);
  CHECK(fingerprint(run) == uninterrupted().fingerprint);
  training_destroy(run);
}

static void test_non_finite_gradient(void) {
  begin_case("a finite loss with an infinite gradient leaves no trace");
  training *run = training_create();
  model *net = &run->net;
  const int x = add_input(net, "x", (dims){0}, WT_FLOAT32);
  add_output(net, add_unary(net, "sqrt", "", add_binary(net, "mul", x, add_operand(net, WEIGHT, (dims){0}))));
  add_column(run->samples, "x", WT_FLOAT32, (float[]){0}, 1, 1);
  training_start(run);
  const uint64_t before = fingerprint(run);
  CHECK(next_event(run, NEVER) == WT_FAILED && failed_with(WT_NON_FINITE, "gradients") && fingerprint(run) == before);
  training_destroy(run);
}

static checkpoint save_after(int advances) {
  training *run = classifier_create();
  training_start(run);
  for (int i = 0; i < advances; i++) {
    CHECK(wt_trainer_advance(run->trainer, AT_ONCE, &last_status) != WT_FAILED);
  }
  return save_run(run);
}

// The new model has another seed and other weights, so all that matters must come from the checkpoint.
static training *fresh_run(wt_checkpoint_manager *manager) {
  training *run = classifier_create();
  run->net.store->seed = 12345;
  wt_store_set_updates(run->net.store, 50);
  for (int i = 0; i < run->net.parameter_count; i++) {
    wt_parameter *parameter = run->net.parameters[i];
    wt_parameter_fill(parameter, run->net.store, WT_FILL_CONSTANT, 1, 0, wt_elements(&parameter->shape));
  }
  training_start(run);
  CHECK(wt_trainer_attach(run->trainer, manager, &last_status));
  return run;
}

static void test_restoring_anywhere(void) {
  begin_case("restoring anywhere");
  const ending expected = uninterrupted();
  // The stride is well under the length of a step, so saves fall in steps, in validation and past the end.
  for (int advances = 0; advances < expected.polls; advances += 17) {
    begin_case("restoring a save made after %d advances", advances);
    const checkpoint saved = save_after(advances);
    wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
    training *run = fresh_run(manager);
    CHECK(wt_checkpoint_restore(manager, "ckpt-1", saved.files, saved.count, &last_status));
    train_to_end(run, NEVER);
    CHECK(fingerprint(run) == expected.fingerprint);
    training_destroy(run);
    CHECK(!wt_checkpoint_has_save(manager, "wt-weights"));
    wt_checkpoint_manager_destroy(manager);
  }
}

static void test_refusing_damaged_files(void) {
  begin_case("a checkpoint that does not fit changes nothing");
  checkpoint saved = save_after(400);
  wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
  training *run = fresh_run(manager);
  const uint64_t before = fingerprint(run);

  CHECK(!wt_checkpoint_restore(manager, "ckpt-1", saved.files, 3, &last_status) && failed_with(WT_BAD_FILE, "missing"));
  for (int i = 0; i < saved.count; i++) {
    saved.files[i].size -= 4;
    CHECK(!wt_checkpoint_restore(manager, "ckpt-1", saved.files, saved.count, &last_status));
    CHECK(failed_with(WT_BAD_FILE, saved.files[i].extension));
    saved.files[i].size += 4;
  }
  wt_progress *progress = saved.files[WT_FILE_PROGRESS].context;
  double *const counts[] = {&progress->seed, &progress->first_update, &progress->step, &progress->epochs,
                            &progress->position};
  const double bad_values[] = {NAN, 0.5, 1e300, -1e300};
  for (int i = 0; i < 5 * 4; i++) {
    const double good_value = *counts[i / 4];
    *counts[i / 4] = bad_values[i % 4];
    CHECK(!wt_checkpoint_restore(manager, "ckpt-1", saved.files, saved.count, &last_status));
    *counts[i / 4] = good_value;
  }
  CHECK(fingerprint(run) == before);
  training_destroy(run);
  wt_checkpoint_manager_destroy(manager);
}

int main(void) {
  test_pausing_after_every_tile();
  test_cancelling_at_every_poll();
  test_only_the_update_writes();
  test_cancel_lands_inside_one_op();
  test_non_finite_step(NAN);
  test_non_finite_step(INFINITY);
  test_non_finite_step(1e30F); // the loss stays finite, but the running variance does not
  test_non_finite_gradient();
  test_restoring_anywhere();
  test_refusing_damaged_files();
}
