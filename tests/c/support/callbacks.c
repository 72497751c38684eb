#include "tests/c/support/callbacks.h"

#include <stdio.h>
#include <string.h>

static void read_memory(const wt_file *file, size_t offset, void *into, size_t size) {
  CHECK(offset + size <= file->size);
  memcpy(into, (const char *)file->context + offset, size);
}

wt_file stored_file(const char *extension, const void *data, size_t size) {
  return (wt_file){copy_of(extension, strlen(extension) + 1), size, read_memory, copy_of(data, size)};
}

wt_file text_file(const char *extension, const char *text) {
  return stored_file(extension, text, strlen(text));
}

static void note_call(witness *seen, const char *id) {
  atomic_fetch_add_explicit(&seen->calls, 1, memory_order_relaxed);
  snprintf(seen->id, sizeof seen->id, "%s", id);
}

void save_witness(void *context, const char *id, wt_content *content) {
  witness *seen = context;
  note_call(seen, id);
  seen->content = content;
  wt_content_reference(content, seen->text, strlen(seen->text));
  if (!seen->defers) {
    wt_content_finish(content, seen->failure);
  }
}

void restore_witness(void *context, const char *id, const wt_file *file) {
  witness *seen = context;
  note_call(seen, id);
  CHECK(file->size < sizeof seen->text);
  file->read(file, 0, seen->text, file->size);
  seen->text[file->size] = '\0';
}

static bool check_witness(void *context, const wt_file *file) {
  return !((const witness *)context)->failure;
}

wt_saver application_saver(witness *seen) {
  return (wt_saver){save_witness, seen, false};
}

wt_saver core_saver(witness *seen) {
  return (wt_saver){save_witness, seen, true};
}

wt_restorer application_restorer(witness *seen) {
  return (wt_restorer){restore_witness, NULL, seen};
}

wt_restorer core_restorer(witness *seen) {
  return (wt_restorer){restore_witness, check_witness, seen};
}

bool witnessed(const witness *seen, int calls, const char *id, const char *text) {
  return seen->calls == calls && strcmp(seen->id, id) == 0 && strcmp(seen->text, text) == 0;
}

bool next_chunk_is(wt_save *save, const char *extension, const char *text) {
  const wt_chunk *chunk = wt_save_next_chunk(save);
  const size_t size = strlen(text);
  if (!chunk) {
    return false;
  }
  const bool is_named = extension ? chunk->extension && strcmp(chunk->extension, extension) == 0
                                  : !chunk->extension && chunk->part == 0 && chunk->parts == 1;
  return is_named && chunk->size == size && same_bits(chunk->data, text, size) &&
         chunk->checksum == wt_hash(text, size, 0);
}
