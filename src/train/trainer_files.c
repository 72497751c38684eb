// The trainer's own checkpoint callbacks, and the same files as replica 0 hands them to the others. docs/formats.md
// describes them.
#include "distributed/group.h"
#include "train/queue.h"
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const EXTENSIONS[WT_CORE_FILES] = {"wt-progress", "wt-weights", "wt-optimizer", "wt-best",
                                                      "wt-samples"};

typedef struct {
  void *data;
  size_t size;
} span;

// The tensor files are spans of memory laid end to end. Returns false past the last; a span may be empty.
static bool span_at(const wt_core_hook *hook, int index, span *result) {
  const wt_trainer *trainer = hook->trainer;
  if (hook->file == WT_FILE_WEIGHTS && index < trainer->store->count) {
    const wt_parameter *parameter = trainer->store->parameters[index];
    *result = (span){parameter->data, wt_parameter_is_trainable(parameter) ? wt_parameter_bytes(parameter) : 0};
    return true;
  }
  if (hook->file == WT_FILE_OPTIMIZER && index < 2 && trainer->optimizer->moments[index]) {
    *result = (span){trainer->optimizer->moments[index], trainer->optimizer->values * sizeof(float)};
    return true;
  }
  if (hook->file == WT_FILE_BEST && index == 0 && trainer->best_weights) {
    *result = (span){trainer->best_weights, (size_t)wt_trainer_weight_bytes(trainer)};
    return true;
  }
  return false;
}

// Tensors are lent, not copied: the host holds back the next update until the save is over.
static void save_tensors(void *context, const char *id, wt_content *content) {
  const wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  wt_executor_finish(trainer->executor, &trainer->optimizer->clearing);
  span piece;
  for (int i = 0; span_at(context, i, &piece); i++) {
    wt_content_borrow(content, piece.data, piece.size);
  }
  wt_content_finish(content, NULL);
}

static bool check_tensors(void *context, const wt_file *file) {
  size_t size = 0;
  span piece;
  for (int i = 0; span_at(context, i, &piece); i++) {
    size += piece.size;
  }
  return size == file->size;
}

static void restore_tensors(void *context, const char *id, const wt_file *file) {
  size_t offset = 0;
  span piece;
  for (int i = 0; span_at(context, i, &piece); i++) {
    file->read(file, offset, piece.data, piece.size);
    offset += piece.size;
  }
}

static size_t history_bytes(const wt_progress *progress) {
  return (size_t)progress->epochs * sizeof(wt_epoch);
}

static size_t progress_bytes(const wt_trainer *trainer) {
  return sizeof(wt_progress) + history_bytes(&trainer->progress);
}

static void write_progress(const wt_trainer *trainer, char *bytes) {
  const wt_progress *progress = &trainer->progress;
  if (bytes) {
    memcpy(bytes, progress, sizeof *progress);
  }
  if (bytes && progress->epochs > 0) {
    memcpy(bytes + sizeof *progress, trainer->history, history_bytes(progress));
  }
}

static void save_progress(void *context, const char *id, wt_content *content) {
  const wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  write_progress(trainer, wt_content_reserve(content, progress_bytes(trainer)));
  wt_content_finish(content, NULL);
}

static bool is_count(double value, double most) {
  return value >= 0 && value <= most && value == floor(value);
}

static bool check_progress(void *context, const wt_file *file) {
  wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  wt_progress progress;
  if (file->size < sizeof progress) {
    return false;
  }
  file->read(file, 0, &progress, sizeof progress);
  trainer->checked_progress = progress;
  wt_status ignored;
  return is_count(fabs(progress.seed), 0x1p53) && is_count(progress.first_update, 0x1p52) &&
         is_count(progress.step, trainer->options.total_steps) && is_count(progress.epochs, progress.step) &&
         is_count(progress.position, trainer->epoch_samples) &&
         (double)(file->size - sizeof progress) == progress.epochs * sizeof(wt_epoch) &&
         wt_reserve((void *)&trainer->history, &trainer->history_capacity, (int)progress.epochs + 1, sizeof(wt_epoch),
                    &ignored);
}

static void restore_progress(void *context, const char *id, const wt_file *file) {
  wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  wt_progress *progress = &trainer->progress;
  file->read(file, 0, progress, sizeof *progress);
  file->read(file, sizeof *progress, trainer->history, history_bytes(progress));

  trainer->store->seed = progress->seed;
  trainer->store->updates = progress->first_update + progress->step;
  trainer->optimizer->updates = progress->step;
  trainer->optimizer->clearing.next = trainer->optimizer->clearing.count; // the moments are restored instead
  trainer->ordered_epoch = -1;
  trainer->reported_last_part = false;
  trainer->stage = WT_STAGE_CHOOSE;
}

static void save_samples(void *context, const char *id, wt_content *content) {
  wt_queue_save(((const wt_core_hook *)context)->trainer->options.queue, content);
  wt_content_finish(content, NULL);
}

// Samples can be checked only once they are loaded. Theirs is the last check, so the restore follows if it passes.
static bool load_samples(void *context, const wt_file *file) {
  wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  return wt_stream_load(trainer, &trainer->checked_progress, file);
}

static void keep_samples(void *context, const char *id, const wt_file *file) {
}

static const struct {
  void (*save)(void *context, const char *id, wt_content *content);
  bool (*check)(void *context, const wt_file *file);
  void (*restore)(void *context, const char *id, const wt_file *file);
} CALLBACKS[WT_CORE_FILES] = {
    [WT_FILE_PROGRESS] = {save_progress, check_progress, restore_progress},
    [WT_FILE_WEIGHTS] = {save_tensors, check_tensors, restore_tensors},
    [WT_FILE_OPTIMIZER] = {save_tensors, check_tensors, restore_tensors},
    [WT_FILE_BEST] = {save_tensors, check_tensors, restore_tensors},
    [WT_FILE_SAMPLES] = {save_samples, load_samples, keep_samples},
};

bool wt_trainer_attach(wt_trainer *trainer, wt_checkpoint_manager *manager, wt_status *status) {
  for (wt_core_file file = 0; file < WT_CORE_FILES; file++) {
    if (wt_checkpoint_has_save(manager, EXTENSIONS[file]) || wt_checkpoint_has_restore(manager, EXTENSIONS[file])) {
      return wt_fail(status, WT_ALREADY_EXISTS, "The extension \"%s\" is taken.", EXTENSIONS[file]);
    }
  }
  trainer->manager = manager;
  const wt_core_file end = trainer->options.queue ? WT_CORE_FILES : WT_FILE_SAMPLES;
  for (wt_core_file file = 0; file < end; file++) {
    wt_core_hook *hook = &trainer->hooks[file];
    *hook = (wt_core_hook){trainer, file};
    const wt_saver saver = {CALLBACKS[file].save, hook, true};
    const wt_restorer restorer = {CALLBACKS[file].restore, CALLBACKS[file].check, hook};
    wt_save *never_late = NULL;
    if (!wt_checkpoint_register_save(manager, EXTENSIONS[file], saver, &never_late, status) ||
        !wt_checkpoint_register_restore(manager, EXTENSIONS[file], restorer, status)) {
      return false;
    }
  }
  return true;
}

void wt_trainer_detach(wt_trainer *trainer) {
  for (wt_core_file file = 0; trainer->manager && file < WT_CORE_FILES; file++) {
    wt_checkpoint_unregister(trainer->manager, EXTENSIONS[file]);
  }
}

static void read_message(const wt_file *file, size_t offset, void *into, size_t size) {
  memcpy(into, (const char *)file->context + offset, size);
}

static wt_outcome share_progress(wt_core_hook *hook, wt_status *status) {
  wt_trainer *trainer = hook->trainer;
  wt_group *group = trainer->options.group;
  char *bytes = wt_allocate((double)progress_bytes(trainer), "the progress", status);
  write_progress(trainer, bytes);
  const wt_outcome outcome = bytes ? wt_group_broadcast(group, "progress", bytes, progress_bytes(trainer)) : WT_FAILED;
  free(bytes);
  if (outcome != WT_DONE || group->rank == 0) {
    return outcome;
  }
  const wt_file file = {.size = group->members[0].size, .read = read_message, .context = group->members[0].data};
  if (!check_progress(hook, &file)) {
    return wt_group_refuse(group, 0);
  }
  restore_progress(hook, NULL, &file);
  if (trainer->progress.step == 0) {
    trainer->optimizer->clearing.next = 0; // no moments will follow
  }
  return WT_DONE;
}

enum {
  SMALLEST_PIECE_BYTES = 16 * 1024
};

// A piece is about as large as a replica's slice of the gradients, so catching up needs no more memory than a step.
static wt_outcome share_piece(wt_trainer *trainer, span whole) {
  wt_group *group = trainer->options.group;
  char *piece = (char *)whole.data + trainer->shared.bytes;
  const size_t left = whole.size - trainer->shared.bytes;
  const size_t slice = trainer->optimizer->values / group->size * sizeof(float);
  const size_t most = slice > SMALLEST_PIECE_BYTES ? slice : SMALLEST_PIECE_BYTES;
  const size_t size = left < most ? left : most;
  const wt_outcome outcome = wt_group_broadcast(group, "state", piece, size);
  if (outcome != WT_DONE) {
    return outcome;
  }
  if (group->members[0].size != size) {
    return wt_group_refuse(group, 0);
  }
  memcpy(piece, group->members[0].data, size);
  trainer->shared.bytes += size;
  return WT_DONE;
}

wt_outcome wt_trainer_catch_up(wt_trainer *trainer, wt_status *status) {
  wt_outcome outcome = WT_DONE;
  while (outcome == WT_DONE && trainer->shared.file < WT_FILE_SAMPLES) {
    wt_core_hook hook = {trainer, trainer->shared.file};
    // A run that has not begun has only weights.
    const bool matters = hook.file == WT_FILE_WEIGHTS || trainer->progress.step > 0;
    span whole;
    if (hook.file == WT_FILE_PROGRESS) {
      outcome = share_progress(&hook, status);
      trainer->shared.file = outcome == WT_DONE ? WT_FILE_WEIGHTS : WT_FILE_PROGRESS;
    } else if (!matters || !span_at(&hook, trainer->shared.span, &whole)) {
      trainer->shared = (wt_file_cursor){.file = hook.file + 1};
    } else if (trainer->shared.bytes < whole.size) {
      outcome = share_piece(trainer, whole);
    } else {
      trainer->shared = (wt_file_cursor){.file = hook.file, .span = trainer->shared.span + 1};
    }
  }
  return wt_group_explain(trainer->options.group, outcome, status);
}
