// The checkpoint callback manager, while several threads register, save and restore.
#include "tests/c/support/callbacks.h"
#include "tests/c/threads/crew.h"

#include <stdio.h>
#include <string.h>

enum {
  EXTENSIONS = 4 * (THREADS - 1),
  ROUNDS = 20
};

// Each extension's content is its own name.
typedef struct {
  wt_checkpoint_manager *manager;
  char names[EXTENSIONS][16];
  wt_file files[EXTENSIONS];
  witness savers[EXTENSIONS];
  witness restorers[EXTENSIONS];
  atomic_int arrivals;
  atomic_int winners;
} scene;

static scene *scene_create(void) {
  scene *shared = zeroed(sizeof *shared);
  shared->manager = wt_checkpoint_manager_create(&last_status);
  CHECK(shared->manager);
  for (int i = 0; i < EXTENSIONS; i++) {
    snprintf(shared->names[i], sizeof shared->names[i], "e%d", i);
    shared->files[i] = text_file(shared->names[i], shared->names[i]);
  }
  return shared;
}

static void count_winner(scene *shared, bool won, const wt_status *status) {
  if (won) {
    count_up(&shared->winners);
  } else {
    CHECK(status->code == WT_ALREADY_EXISTS);
  }
}

static void claim_every_extension(void *context, int thread) {
  scene *shared = context;
  meet(&shared->arrivals);
  for (int i = 0; i < EXTENSIONS; i++) {
    const char *name = shared->names[i];
    const wt_saver saver = application_saver(&shared->savers[i]);
    const wt_restorer restorer = application_restorer(&shared->restorers[i]);
    wt_status status;
    wt_save *late = NULL;
    count_winner(shared, wt_checkpoint_register_save(shared->manager, name, saver, &late, &status), &status);
    count_winner(shared, wt_checkpoint_register_restore(shared->manager, name, restorer, &status), &status);
    CHECK(wt_checkpoint_has_save(shared->manager, name) && wt_checkpoint_has_restore(shared->manager, name));
    sched_yield();
  }
}

static void check_one_winner(int round) {
  begin_case("of threads that register the same extension, one wins, round %d", round);
  scene *shared = scene_create();
  run_on_every_thread(claim_every_extension, shared);
  CHECK(shared->winners == 2 * EXTENSIONS);
  wt_checkpoint_manager_destroy(shared->manager);
}

// Lets a restorer register while its file is being copied for it.
static void read_slowly(const wt_file *file, size_t offset, void *into, size_t size) {
  const wt_file *source = file->context;
  sched_yield();
  source->read(source, offset, into, size);
}

static void restore_or_register(void *context, int thread) {
  scene *shared = context;
  wt_status status;
  meet(&shared->arrivals);
  if (thread == 0) {
    CHECK(wt_checkpoint_restore(shared->manager, "ckpt-7", shared->files, EXTENSIONS, &status));
    return;
  }
  for (int i = thread - 1; i < EXTENSIONS; i += THREADS - 1) {
    const wt_restorer restorer = application_restorer(&shared->restorers[i]);
    CHECK(wt_checkpoint_register_restore(shared->manager, shared->names[i], restorer, &status));
    sched_yield();
  }
}

static void check_registering_during_a_restore(int round) {
  begin_case("a restorer fires once, whether it comes before, during or after a restore, round %d", round);
  scene *shared = scene_create();
  for (int i = 0; i < EXTENSIONS; i++) {
    shared->files[i].context = copy_of(&shared->files[i], sizeof(wt_file));
    shared->files[i].read = read_slowly;
  }
  run_on_every_thread(restore_or_register, shared);
  for (int i = 0; i < EXTENSIONS; i++) {
    CHECK(witnessed(&shared->restorers[i], 1, "ckpt-7", shared->names[i]));
  }
  wt_checkpoint_manager_destroy(shared->manager);
}

static bool next_chunk_is_of(wt_save *save, const char *name) {
  return next_chunk_is(save, name, name);
}

// A late save and a whole one may call this at the same time.
static void save_name(void *context, const char *id, wt_content *content) {
  wt_content_reference(content, context, strlen(context));
  wt_content_finish(content, NULL);
}

// Returns the number of files.
static int save_and_commit(const scene *shared) {
  wt_status status;
  wt_save *save = wt_checkpoint_save(shared->manager, "ckpt-7", &status);
  CHECK(save && wt_save_poll(save, &status) == WT_DONE);
  int count = 0;
  for (; wt_save_file(save, count); count++) {
    CHECK(next_chunk_is_of(save, wt_save_file(save, count)->extension));
  }
  wt_checkpoint_commit(shared->manager, save);
  wt_save_destroy(save);
  return count;
}

static void save_or_register(void *context, int thread) {
  scene *shared = context;
  meet(&shared->arrivals);
  if (thread == 0) {
    while (save_and_commit(shared) < EXTENSIONS) {
      sched_yield();
    }
    return;
  }
  for (int i = thread - 1; i < EXTENSIONS; i += THREADS - 1) {
    wt_status status;
    wt_save *late = NULL;
    const wt_saver saver = {save_name, shared->names[i]};
    CHECK(wt_checkpoint_register_save(shared->manager, shared->names[i], saver, &late, &status));
    CHECK(late && wt_save_poll(late, &status) == WT_DONE && next_chunk_is_of(late, shared->names[i]));
    wt_save_destroy(late);
    sched_yield();
  }
}

static void check_registering_during_saves(int round) {
  begin_case("savers register late while saves go on, round %d", round);
  scene *shared = scene_create();
  CHECK(save_and_commit(shared) == 0);
  run_on_every_thread(save_or_register, shared);
  wt_checkpoint_manager_destroy(shared->manager);
}

static void finish_contents(void *context, int thread) {
  scene *shared = context;
  for (int i = thread - 1; i < EXTENSIONS; i += THREADS - 1) {
    wt_content *content = shared->savers[i].content;
    *(char *)wt_content_reserve(content, 1) = '!';
    wt_content_finish(content, i == 0 ? "It threw." : NULL);
  }
}

static void test_finishing_on_other_threads(void) {
  begin_case("a save is done once other threads have finished its contents");
  scene *shared = scene_create();
  wt_save *late = NULL;
  for (int i = 0; i < EXTENSIONS; i++) {
    shared->savers[i].defers = true;
    const wt_saver saver = i == 0 ? application_saver(&shared->savers[i]) : core_saver(&shared->savers[i]);
    CHECK(wt_checkpoint_register_save(shared->manager, shared->names[i], saver, &late, &last_status));
  }
  wt_save *save = wt_checkpoint_save(shared->manager, "ckpt-1", &last_status);
  crew team;
  crew_start(&team, finish_contents, shared);
  while (wt_save_poll(save, &last_status) == WT_PAUSED) {
    sched_yield();
  }
  CHECK(wt_save_file(save, 0)->failure && next_chunk_is(save, NULL, "!!!!!!!!!!!"));
  wt_save_destroy(save);
  crew_join(&team);
  wt_checkpoint_manager_destroy(shared->manager);
}

int main(void) {
  for (int round = 0; round < ROUNDS; round++) {
    check_one_winner(round);
    check_registering_during_a_restore(round);
    check_registering_during_saves(round);
  }
  test_finishing_on_other_threads();
}
