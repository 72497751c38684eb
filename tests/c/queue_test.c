// A run on a queue: when it waits, what a close does, and that the timing of pushes and saves changes no bit.
#include "tests/c/support/callbacks.h"
#include "tests/c/support/training.h"
#include "train/queue.h"

#include <string.h>

enum {
  GIVEN = 22,
  PICTURE = 18,
  STEP = 8
};

static const wt_queue_options BOUNDED = {.train_samples = 18, .valid_samples = 4, .epochs = 3, .step_samples = STEP};
static const wt_queue_options ENDLESS = {.step_samples = STEP};

static training *stream_create(const wt_queue_options *options) {
  training *run = classifier_create();
  wt_samples_destroy(run->samples);
  run->samples = wt_samples_create(&last_status);
  run->options.total_steps = options->train_samples > 0 ? 9 : INT32_MAX;
  run->options.queue = wt_queue_create(run->samples, run->net.graph, options, &last_status);
  CHECK(run->options.queue);
  training_start(run);
  return run;
}

static wt_admission push_values(training *run, const float *picture, int size, int32_t label) {
  wt_samples *sample = wt_samples_create(&last_status);
  add_column(sample, "x", WT_FLOAT32, picture, 1, size);
  add_column(sample, "y", WT_INT32, &label, 1, 1);
  const wt_admission admission = wt_queue_push(run->options.queue, sample, &last_status);
  wt_samples_destroy(sample);
  return admission;
}

// A sample depends on its number alone.
static wt_admission push_next(training *run) {
  const int number = (int)run->options.queue->pushed;
  float picture[PICTURE];
  for (int i = 0; i < PICTURE; i++) {
    picture[i] = sinf((float)(number * PICTURE + i));
  }
  return push_values(run, picture, PICTURE, number % 3);
}

static wt_outcome train_until_idle(training *run) {
  wt_outcome outcome = WT_STEP;
  while (outcome == WT_STEP || outcome == WT_EPOCH) {
    outcome = next_event(run, NEVER);
  }
  return outcome;
}

// Pushes until there have been `count`. Before each it runs up to `most_tiles`, and more if the queue has no room.
static void feed(training *run, int count, int most_tiles) {
  while (run->options.queue->pushed < count) {
    for (int tiles = random_below(most_tiles + 1); tiles > 0; tiles--) {
      CHECK(wt_trainer_advance(run->trainer, AT_ONCE, &last_status) != WT_FAILED);
    }
    const wt_admission admission = push_next(run);
    CHECK(admission == WT_TAKEN || (admission == WT_NO_ROOM && next_event(run, NEVER) == WT_STEP));
  }
}

static uint64_t finish(training *run, int count, int most_tiles) {
  feed(run, count, most_tiles);
  wt_queue_close(run->options.queue);
  train_to_end(run, NEVER);
  const uint64_t bits = fingerprint(run);
  training_destroy(run);
  return bits;
}

static void test_waiting(void) {
  begin_case("it waits for each whole step, and then for all the validation samples");
  training *run = stream_create(&BOUNDED);
  for (int pushed = 0; pushed < GIVEN; pushed++) {
    CHECK(train_until_idle(run) == WT_NEEDS_SAMPLES);
    const wt_report *report = wt_trainer_report(run->trainer);
    const int used = pushed >= 18 ? 18 : pushed - pushed % STEP;
    CHECK(report->pushed == pushed && report->used == used && report->epochs_reported == 0);
    CHECK(push_next(run) == WT_TAKEN);
  }
  CHECK(push_next(run) == WT_IGNORED && train_until_idle(run) == WT_DONE);
  CHECK(wt_trainer_report(run->trainer)->used == GIVEN && wt_trainer_report(run->trainer)->step == 9);
  training_destroy(run);
}

static void test_timing(const wt_queue_options *options, int count) {
  begin_case("the timing of %d pushes, with %d to train on", count, options->train_samples);
  const uint64_t expected = finish(stream_create(options), count, 0);
  CHECK(finish(stream_create(options), count, 10) == expected);
  CHECK(finish(stream_create(options), count, 200) == expected);
}

static void test_closing(int count, int steps, bool validates) {
  begin_case("closing after %d samples", count);
  training *run = stream_create(&BOUNDED);
  feed(run, count, 0);
  wt_queue_close(run->options.queue);
  CHECK(push_next(run) == WT_IGNORED && train_until_idle(run) == WT_DONE);
  const wt_report *report = wt_trainer_report(run->trainer);
  CHECK(report->step == steps && report->total_steps == steps && report->epochs_reported == 3);
  CHECK(!isnan(wt_trainer_history(run->trainer)->validation.loss) == validates);
  training_destroy(run);
}

static void test_refusals(void) {
  begin_case("a refused sample leaves no trace");
  training *run = stream_create(&BOUNDED);
  const float *picture = random_floats(PICTURE, 0, 1);
  CHECK(push_values(run, picture, PICTURE - 1, 0) == WT_REFUSED && failed_with(WT_INVALID_ARGUMENT, "has 17 values"));
  CHECK(push_values(run, picture, PICTURE, 3) == WT_REFUSED && failed_with(WT_INVALID_ARGUMENT, "from 0 to 2"));
  CHECK(push_values(run, poisoned_floats(PICTURE), PICTURE, 0) == WT_REFUSED && failed_with(WT_NON_FINITE, "NaN"));
  CHECK(finish(run, GIVEN, 0) == finish(stream_create(&BOUNDED), GIVEN, 0));
}

static void test_backpressure(void) {
  begin_case("an endless queue makes room only by an update");
  training *run = stream_create(&ENDLESS);
  feed(run, 4 * STEP, 0);
  CHECK(push_next(run) == WT_NO_ROOM);
  CHECK(wt_trainer_advance(run->trainer, NEVER, &last_status) == WT_WRITE_DUE && push_next(run) == WT_NO_ROOM);
  CHECK(wt_trainer_advance(run->trainer, NEVER, &last_status) == WT_STEP);
  for (int i = 0; i < STEP; i++) {
    CHECK(push_next(run) == WT_TAKEN);
  }
  CHECK(push_next(run) == WT_NO_ROOM);
  training_destroy(run);
}

static checkpoint save_after(const wt_queue_options *options, int count) {
  training *run = stream_create(options);
  feed(run, count, 20);
  return save_run(run);
}

static bool restore(training *run, wt_checkpoint_manager *manager, const checkpoint *saved) {
  CHECK(wt_trainer_attach(run->trainer, manager, &last_status));
  return wt_checkpoint_restore(manager, "ckpt-1", saved->files, saved->count, &last_status);
}

static void test_restoring(const wt_queue_options *options, int count) {
  for (int pushed = 1; pushed <= count; pushed += 7) {
    begin_case("restoring %d of %d samples", pushed, count);
    const checkpoint saved = save_after(options, pushed);
    wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
    training *run = stream_create(options);
    CHECK(restore(run, manager, &saved) && run->options.queue->pushed == pushed);
    CHECK(finish(run, count, 0) == finish(stream_create(options), count, 0));
    wt_checkpoint_manager_destroy(manager);
  }
}

// Damage that a checksum would not show, since whoever wrote the file could mend that too.
static void test_damaged_files(const wt_queue_options *options) {
  begin_case("damaged samples, with %d to train on", options->train_samples);
  const checkpoint whole = save_after(options, 10);
  const wt_file *file = &whole.files[WT_FILE_SAMPLES];
  int refusals = 0;
  for (int trial = 0; trial < 100; trial++) {
    checkpoint saved = whole;
    const bool is_cut = trial % 4 == 0;
    const size_t size = is_cut ? (size_t)random_below((int)file->size) : file->size;
    saved.files[WT_FILE_SAMPLES] = stored_file(file->extension, file->context, size);
    if (!is_cut) {
      ((uint8_t *)saved.files[WT_FILE_SAMPLES].context)[random_below(96)] ^= 1 << random_below(8);
    }
    wt_checkpoint_manager *manager = wt_checkpoint_manager_create(&last_status);
    training *run = stream_create(options);
    if (restore(run, manager, &saved)) {
      CHECK(!is_cut && train_until_idle(run) != WT_CANCELLED);
    } else {
      CHECK(failed_with(WT_BAD_FILE, "wt-samples") && run->options.queue->pushed == 0);
      refusals++;
    }
    training_destroy(run);
    wt_checkpoint_manager_destroy(manager);
  }
  CHECK(refusals > 50);
}

int main(void) {
  test_waiting();
  for (int count = 1; count <= GIVEN; count += 3) {
    test_timing(&BOUNDED, count);
  }
  test_timing(&ENDLESS, 72);
  test_timing(&ENDLESS, 77);
  test_closing(5, 3, false);
  test_closing(16, 6, false);
  test_closing(18, 9, false);
  test_closing(19, 9, true);
  test_refusals();
  test_backpressure();
  test_restoring(&BOUNDED, GIVEN);
  test_restoring(&ENDLESS, 50);
  test_damaged_files(&BOUNDED);
  test_damaged_files(&ENDLESS);
}
