// Replica 0 hands the others the files that a checkpoint would hold.
#include "checkpoint/memory_file.h"
#include "distributed/group.h"
#include "train/trainer_files.h"

#include <stdlib.h>

static wt_outcome share_progress(wt_core_hook *hook, wt_status *status) {
  wt_trainer *trainer = hook->trainer;
  wt_group *group = trainer->options.group;
  char *bytes = wt_allocate((double)wt_progress_bytes(trainer), "the progress", status);
  wt_progress_write(trainer, bytes);
  const wt_outcome outcome =
      bytes ? wt_group_broadcast(group, "progress", bytes, wt_progress_bytes(trainer)) : WT_FAILED;
  free(bytes);
  if (outcome != WT_DONE || group->rank == 0) {
    return outcome;
  }
  const wt_file file = {.size = group->members[0].size, .read = wt_read_memory, .context = group->members[0].data};
  if (!wt_progress_check(hook, &file)) {
    return wt_group_refuse(group, 0);
  }
  wt_progress_restore(hook, NULL, &file);
  if (trainer->progress.step == 0) {
    trainer->optimizer->clearing.next = 0; // no moments will follow
  }
  return WT_DONE;
}

enum {
  SMALLEST_PIECE_BYTES = 16 * 1024
};

// A piece is about as large as a replica's slice of the gradients, so catching up needs no more memory than a step.
static wt_outcome share_piece(wt_trainer *trainer, wt_span whole) {
  wt_group *group = trainer->options.group;
  const wt_backend *backend = trainer->backend;
  const size_t offset = trainer->shared.bytes;
  const size_t left = whole.size - offset;
  const size_t slice = trainer->optimizer->values / group->size * sizeof(float);
  const size_t most = slice > SMALLEST_PIECE_BYTES ? slice : SMALLEST_PIECE_BYTES;
  const size_t size = left < most ? left : most;
  const void *values = group->rank == 0 ? backend->download(backend, whole.memory, offset, size) : NULL;
  const wt_outcome outcome = wt_group_broadcast(group, "state", values, size);
  if (outcome != WT_DONE) {
    return outcome;
  }
  if (group->members[0].size != size) {
    return wt_group_refuse(group, 0);
  }
  backend->upload(backend, whole.memory, offset, group->members[0].data, size);
  trainer->shared.bytes += size;
  return WT_DONE;
}

wt_outcome wt_trainer_catch_up(wt_trainer *trainer, wt_status *status) {
  wt_outcome outcome = WT_DONE;
  while (outcome == WT_DONE && trainer->shared.file < WT_FILE_SAMPLES) {
    wt_core_hook hook = {trainer, trainer->shared.file};
    // A run that has not begun has only weights.
    const bool matters = hook.file == WT_FILE_WEIGHTS || trainer->progress.step > 0;
    wt_span whole;
    if (hook.file == WT_FILE_PROGRESS) {
      outcome = share_progress(&hook, status);
      trainer->shared.file = outcome == WT_DONE ? WT_FILE_WEIGHTS : WT_FILE_PROGRESS;
    } else if (!matters || !wt_core_span_at(&hook, trainer->shared.span, &whole)) {
      trainer->shared = (wt_file_cursor){.file = hook.file + 1};
    } else if (trainer->shared.bytes < whole.size) {
      outcome = share_piece(trainer, whole);
    } else {
      trainer->shared = (wt_file_cursor){.file = hook.file, .span = trainer->shared.span + 1};
    }
  }
  return wt_group_explain(trainer->options.group, outcome, status);
}
