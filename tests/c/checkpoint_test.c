// The rules of the checkpoint callback manager, on one thread.
#include "tests/c/support/callbacks.h"

#include <stdio.h>
#include <string.h>

static wt_checkpoint_manager *manager;

static void begin_with_new_manager(const char *name) {
  begin_case("%s", name);
  wt_checkpoint_manager_destroy(manager);
  manager = wt_checkpoint_manager_create(&last_status);
  CHECK(manager);
}

// Returns the late save, if there is one.
static wt_save *add_saver(const char *extension, wt_saver saver) {
  wt_save *late = NULL;
  CHECK(wt_checkpoint_register_save(manager, extension, saver, &late, &last_status));
  return late;
}

static void add_restorer(const char *extension, wt_restorer restorer) {
  CHECK(wt_checkpoint_register_restore(manager, extension, restorer, &last_status));
}

static wt_save *begin_save(const char *id) {
  wt_save *save = wt_checkpoint_save(manager, id, &last_status);
  CHECK(save);
  return save;
}

static bool is_done(wt_save *save) {
  return save && wt_save_poll(save, &last_status) == WT_DONE;
}

static void end_save(wt_save *save) {
  CHECK(!wt_save_next_chunk(save));
  wt_save_destroy(save);
}

static void save_and_commit(const char *id) {
  wt_save *save = begin_save(id);
  CHECK(is_done(save));
  wt_checkpoint_commit(manager, save);
  wt_save_destroy(save);
}

static bool restore(const char *id, const wt_file *files, int count) {
  return wt_checkpoint_restore(manager, id, files, count, &last_status);
}

static char *text_of_length(size_t length) {
  return memset(zeroed(length + 1), 'x', length);
}

static void test_limits_of_names(void) {
  begin_with_new_manager("the longest names are kept whole, and bad ones refused");
  witness seen = {.text = "text"};
  const char *id = text_of_length(WT_MAX_ID - 1);
  const char *extension = text_of_length(WT_MAX_EXTENSION - 1);
  add_saver(extension, application_saver(&seen));
  wt_save *save = begin_save(id);
  CHECK(is_done(save) && next_chunk_is(save, extension, "text") && witnessed(&seen, 1, id, "text"));
  end_save(save);

  const char *const ids[] = {"", text_of_length(WT_MAX_ID)};
  for (int i = 0; i < 2; i++) {
    CHECK(!wt_checkpoint_save(manager, ids[i], &last_status) && failed_with(WT_INVALID_ARGUMENT, "checkpoint's id"));
    CHECK(!restore(ids[i], NULL, 0) && failed_with(WT_INVALID_ARGUMENT, "checkpoint's id"));
  }
  CHECK(seen.calls == 1);
  const char *const extensions[] = {"", "a/b", text_of_length(WT_MAX_EXTENSION)};
  for (int i = 0; i < 3; i++) {
    CHECK(!wt_checkpoint_register_save(manager, extensions[i], application_saver(&seen), &save, &last_status));
    CHECK(failed_with(WT_INVALID_ARGUMENT, "not a file extension"));
    CHECK(!wt_checkpoint_register_restore(manager, extensions[i], application_restorer(&seen), &last_status));
    CHECK(failed_with(WT_INVALID_ARGUMENT, "not a file extension"));
  }
}

static void test_registration(void) {
  begin_with_new_manager("an extension has one callback of each kind");
  witness first = {0};
  witness second = {0};
  CHECK(!wt_checkpoint_has_save(manager, "a") && !wt_checkpoint_has_restore(manager, "a"));
  CHECK(!add_saver("a", application_saver(&first)));
  add_restorer("b", application_restorer(&first));
  CHECK(wt_checkpoint_has_save(manager, "a") && !wt_checkpoint_has_restore(manager, "a"));
  CHECK(!wt_checkpoint_has_save(manager, "b") && wt_checkpoint_has_restore(manager, "b"));

  save_and_commit("ckpt-1");
  wt_save *late = NULL;
  CHECK(!wt_checkpoint_register_save(manager, "a", application_saver(&second), &late, &last_status) && !late);
  CHECK(failed_with(WT_ALREADY_EXISTS, "save callback for \"a\""));
  CHECK(!wt_checkpoint_register_restore(manager, "b", application_restorer(&second), &last_status));
  CHECK(failed_with(WT_ALREADY_EXISTS, "restore callback for \"b\""));
  save_and_commit("ckpt-2");
  CHECK(restore("ckpt-2", (wt_file[]){text_file("b", "text")}, 1));
  CHECK(first.calls == 3 && second.calls == 0);

  add_restorer("a", application_restorer(&first));
  wt_checkpoint_unregister(manager, "a");
  CHECK(!wt_checkpoint_has_save(manager, "a") && !wt_checkpoint_has_restore(manager, "a"));
  add_restorer("a", application_restorer(&second));
}

static void test_saving(void) {
  begin_with_new_manager("a save calls each saver with the id, and names what they write");
  witness seen[] = {{.text = "weights,"}, {.text = "notes"}, {.text = "cursor"}, {.text = ""}};
  add_saver("weights", core_saver(&seen[0]));
  add_saver("txt", application_saver(&seen[1]));
  add_saver("cursor", core_saver(&seen[2]));
  add_saver("empty", application_saver(&seen[3]));

  wt_save *save = begin_save("ckpt-7");
  CHECK(is_done(save));
  for (int i = 0; i < 4; i++) {
    const wt_saved_file *file = wt_save_file(save, i);
    CHECK(seen[i].calls == 1 && strcmp(seen[i].id, "ckpt-7") == 0);
    CHECK(file->size == strlen(seen[i].text) && file->is_core == (i % 2 == 0) && !file->failure);
  }
  CHECK(strcmp(wt_save_file(save, 2)->extension, "cursor") == 0 && !wt_save_file(save, 4));
  CHECK(next_chunk_is(save, NULL, "weights,cursor"));
  CHECK(next_chunk_is(save, "txt", "notes") && next_chunk_is(save, "empty", ""));
  end_save(save);
}

// The bytes are referred to and copied in turn, in spans that straddle the parts.
static void check_parts(size_t size, size_t parts) {
  begin_with_new_manager("the core's files are cut into parts");
  begin_part("%zu bytes", size);
  const uint8_t *bytes = patterned_bytes((int)size);
  witness first = {.defers = true};
  witness second = {.defers = true};
  add_saver("first", core_saver(&first));
  add_saver("second", core_saver(&second));
  wt_save *save = begin_save("ckpt-1");
  wt_content_reference(first.content, bytes, size / 3);
  memcpy(wt_content_reserve(second.content, size / 3), bytes + size / 3, size / 3);
  wt_content_reference(second.content, bytes + size / 3 * 2, size - size / 3 * 2);
  wt_content_finish(first.content, NULL);
  wt_content_finish(second.content, NULL);

  CHECK(is_done(save));
  for (size_t part = 0; part < parts; part++) {
    const wt_chunk *chunk = wt_save_next_chunk(save);
    CHECK(chunk && chunk->part == (int)part && chunk->parts == (int)parts && !chunk->extension);
    CHECK(chunk->size == (part + 1 < parts ? WT_PART_BYTES : size - part * WT_PART_BYTES));
    CHECK(same_bits(chunk->data, bytes + part * WT_PART_BYTES, chunk->size));
  }
  end_save(save);
}

static void test_restoring(void) {
  begin_with_new_manager("a restore calls each restorer whose file exists");
  witness core = {0};
  witness present = {0};
  witness absent = {0};
  add_restorer("core", core_restorer(&core));
  add_restorer("present", application_restorer(&present));
  add_restorer("absent", application_restorer(&absent));
  const wt_file files[] = {text_file("unknown", "?"), text_file("core", "weights"), text_file("present", "notes")};
  CHECK(restore("ckpt-7", files, 3));
  CHECK(witnessed(&core, 1, "ckpt-7", "weights") && witnessed(&present, 1, "ckpt-7", "notes") && absent.calls == 0);
}

static void test_refused_restore(void) {
  begin_with_new_manager("nothing is restored unless all the core's files pass");
  witness seen = {0};
  witness picky = {.failure = "refused"};
  add_restorer("notes", application_restorer(&seen));
  add_restorer("core", core_restorer(&seen));
  add_restorer("picky", core_restorer(&picky));
  CHECK(!restore("ckpt-1", (wt_file[]){text_file("notes", ""), text_file("core", "")}, 2));
  CHECK(failed_with(WT_BAD_FILE, "\"picky\" is missing"));
  const wt_file files[] = {text_file("late", ""), text_file("notes", ""), text_file("core", ""),
                           text_file("picky", "")};
  CHECK(!restore("ckpt-1", files, 4) && failed_with(WT_BAD_FILE, "\"picky\" does not fit"));
  add_restorer("late", application_restorer(&seen));
  CHECK(seen.calls == 0 && picky.calls == 0);
}

static void test_late_restorer(void) {
  begin_with_new_manager("a late restorer gets the last restored content, though its file is gone");
  const wt_file older[] = {text_file("notes", "old"), text_file("dropped", "old")};
  const wt_file newer[] = {text_file("notes", "new"), text_file("empty", ""), text_file("core", "unchecked")};
  CHECK(restore("ckpt-6", older, 2) && restore("ckpt-7", newer, 3));
  memset(newer[0].context, '?', newer[0].size);
  save_and_commit("ckpt-8");

  witness notes = {0};
  witness empty = {0};
  witness uncalled = {0};
  add_restorer("notes", application_restorer(&notes));
  add_restorer("empty", application_restorer(&empty));
  add_restorer("dropped", application_restorer(&uncalled));
  add_restorer("core", core_restorer(&uncalled));
  CHECK(witnessed(&notes, 1, "ckpt-7", "new") && witnessed(&empty, 1, "ckpt-7", "") && uncalled.calls == 0);
}

static void test_late_saver(void) {
  begin_with_new_manager("a late saver fires at once, for the last whole checkpoint");
  witness early = {.text = "early"};
  witness notes = {.text = "notes"};
  witness core = {0};
  wt_save_destroy(begin_save("ckpt-5"));
  CHECK(!add_saver("early", application_saver(&early)) && early.calls == 0);
  save_and_commit("ckpt-6");
  save_and_commit("ckpt-7");
  wt_save_destroy(begin_save("ckpt-8"));

  wt_save *late = add_saver("txt", application_saver(&notes));
  CHECK(witnessed(&notes, 1, "ckpt-7", "notes") && early.calls == 3);
  CHECK(is_done(late) && next_chunk_is(late, "txt", "notes"));
  end_save(late);
  // The core's state has moved on since, and would not match the rest of the checkpoint.
  CHECK(!add_saver("core", core_saver(&core)) && core.calls == 0);
  save_and_commit("ckpt-9");
  CHECK(witnessed(&notes, 2, "ckpt-9", "notes") && core.calls == 1);
}

static void test_failing_core_saver(void) {
  begin_with_new_manager("a failing core saver fails the save, and only that one");
  witness core = {.failure = "No weights."};
  add_saver("core", core_saver(&core));
  wt_save *save = begin_save("ckpt-1");
  CHECK(wt_save_poll(save, &last_status) == WT_FAILED && failed_with(WT_STORAGE, "No weights."));
  wt_save_destroy(save);
  core.failure = NULL;
  save_and_commit("ckpt-2");
}

typedef enum {
  GIVES_UP, // as the host has it do when it throws or runs out of time
  GIVES_UP_AFTER_MUCH,
  RESERVES_TOO_MUCH,
  REFERENCES_TOO_MUCH,
  MISHAPS
} mishap;

static void check_failing_application_saver(mishap what) {
  begin_with_new_manager("a failing application saver costs only its own content");
  begin_part("mishap %d", what);
  witness failing = {.text = "half", .defers = true};
  witness core = {.text = "weights"};
  witness notes = {.text = "notes"};
  add_saver("failing", application_saver(&failing));
  add_saver("core", core_saver(&core));
  add_saver("txt", application_saver(&notes));
  wt_save *save = begin_save("ckpt-1");
  CHECK(wt_save_poll(save, &last_status) == WT_PAUSED && core.calls == 1 && notes.calls == 1);

  const size_t too_much = 3U << 30;
  if (what == RESERVES_TOO_MUCH) {
    CHECK(!wt_content_reserve(failing.content, too_much));
  } else if (what != GIVES_UP) {
    wt_content_reference(failing.content, "never read", too_much);
  }
  const bool gives_up = what == GIVES_UP || what == GIVES_UP_AFTER_MUCH;
  wt_content_finish(failing.content, gives_up ? "It took too long." : NULL);

  CHECK(is_done(save));
  const char *failure = wt_save_file(save, 0)->failure;
  CHECK(failure && strstr(failure, gives_up ? "It took too long." : "no memory"));
  CHECK(next_chunk_is(save, NULL, "weights") && next_chunk_is(save, "txt", "notes"));
  end_save(save);
}

// Enough to move the manager's table while it is being walked.
static witness recruits[20];

static const char *recruit_name(int index) {
  static char name[16];
  snprintf(name, sizeof name, "recruit%d", index);
  return name;
}

static void save_and_recruit(void *context, const char *id, wt_content *content) {
  for (int i = 0; i < 20 && !wt_checkpoint_has_save(manager, recruit_name(i)); i++) {
    CHECK(!add_saver(recruit_name(i), application_saver(&recruits[i])));
  }
  save_witness(context, id, content);
}

static void restore_and_recruit(void *context, const char *id, const wt_file *file) {
  for (int i = 0; i < 20; i++) {
    add_restorer(recruit_name(i), application_restorer(&recruits[i]));
  }
  restore_witness(context, id, file);
}

static void test_saver_that_registers(void) {
  begin_with_new_manager("a saver may register others, which join the next save");
  memset(recruits, 0, sizeof recruits);
  witness first = {0};
  witness last = {0};
  add_saver("first", (wt_saver){save_and_recruit, &first});
  add_saver("last", application_saver(&last));
  save_and_commit("ckpt-1");
  save_and_commit("ckpt-2");
  CHECK(first.calls == 2 && last.calls == 2);
  for (int i = 0; i < 20; i++) {
    CHECK(witnessed(&recruits[i], 1, "ckpt-2", ""));
  }
}

static void check_restorer_that_registers(bool is_late) {
  begin_with_new_manager("a restorer may register others, whose files come before or after its own");
  memset(recruits, 0, sizeof recruits);
  witness seen = {0};
  const wt_restorer recruiter = {restore_and_recruit, NULL, &seen};
  const wt_file files[] = {text_file("recruit0", "before"), text_file("a", "own"), text_file("recruit1", "after")};
  if (!is_late) {
    add_restorer("a", recruiter);
  }
  CHECK(restore("ckpt-1", files, 3));
  if (is_late) {
    add_restorer("a", recruiter);
  }
  CHECK(witnessed(&seen, 1, "ckpt-1", "own") && recruits[2].calls == 0);
  CHECK(witnessed(&recruits[0], 1, "ckpt-1", "before") && witnessed(&recruits[1], 1, "ckpt-1", "after"));
}

int main(void) {
  test_limits_of_names();
  test_registration();
  test_saving();
  check_parts(WT_PART_BYTES - 1, 1);
  check_parts(WT_PART_BYTES, 1);
  check_parts(WT_PART_BYTES + 1, 2);
  check_parts(2 * WT_PART_BYTES + 5, 3);
  test_restoring();
  test_refused_restore();
  test_late_restorer();
  test_late_saver();
  test_failing_core_saver();
  for (mishap what = 0; what < MISHAPS; what++) {
    check_failing_application_saver(what);
  }
  test_saver_that_registers();
  check_restorer_that_registers(false);
  check_restorer_that_registers(true);
  wt_checkpoint_manager_destroy(manager);
}
