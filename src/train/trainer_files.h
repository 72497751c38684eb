// The trainer's own files in a checkpoint. docs/formats.md describes them.
#pragma once

#include "train/trainer.h"

typedef struct {
  wt_memory *memory;
  size_t size;
} wt_span;

// The tensor files are the starts of the backend's blocks, laid end to end. Returns false past the last; a span may be
// empty.
bool wt_core_span_at(const wt_core_hook *hook, int index, wt_span *result);

size_t wt_progress_bytes(const wt_trainer *trainer);
// Does nothing if `bytes` is NULL.
void wt_progress_write(const wt_trainer *trainer, char *bytes);
// The two halves of a `wt_restorer` whose context is a `wt_core_hook`.
bool wt_progress_check(void *context, const wt_file *file);
void wt_progress_restore(void *context, const char *id, const wt_file *file);
