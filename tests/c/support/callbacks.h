// Checkpoint callbacks that note what happens to them, and files to restore from.
#pragma once

#include "tests/c/support/check.h"

#include <stdatomic.h>

// These copy their arguments, and last until the next case.
wt_file stored_file(const char *extension, const void *data, size_t size);
wt_file text_file(const char *extension, const char *text);

// The context of one callback.
typedef struct {
  char text[64];       // what a saver writes, or what a restorer last read
  const char *failure; // a saver fails with this, and a core restorer refuses its file
  bool defers;         // a saver leaves `content` for the test to finish

  atomic_int calls;
  char id[WT_MAX_ID];
  wt_content *content;
} witness;

void save_witness(void *context, const char *id, wt_content *content);
void restore_witness(void *context, const char *id, const wt_file *file);

wt_saver application_saver(witness *seen);
wt_saver core_saver(witness *seen);
wt_restorer application_restorer(witness *seen);
wt_restorer core_restorer(witness *seen);

// Whether the callback has run so many times, the last of them with this id and text.
bool witnessed(const witness *seen, int calls, const char *id, const char *text);
// Whether the save's next chunk has this extension and text, and the checksum of that text. NULL means the only part.
bool next_chunk_is(wt_save *save, const char *extension, const char *text);
