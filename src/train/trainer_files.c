#include "train/trainer_files.h"

#include "train/queue.h"

#include <math.h>
#include <string.h>

static const char *const EXTENSIONS[WT_CORE_FILES] = {"wt-progress", "wt-weights", "wt-optimizer", "wt-best",
                                                      "wt-samples"};

bool wt_core_span_at(const wt_core_hook *hook, int index, wt_span *result) {
  const wt_trainer *trainer = hook->trainer;
  if (hook->file == WT_FILE_WEIGHTS && index < trainer->store->count) {
    const wt_parameter *parameter = trainer->store->parameters[index];
    *result = (wt_span){parameter->memory, wt_parameter_is_trainable(parameter) ? wt_parameter_bytes(parameter) : 0};
    return true;
  }
  if (hook->file == WT_FILE_OPTIMIZER && index < 2 && trainer->optimizer->moments[index]) {
    *result = (wt_span){trainer->optimizer->moments[index], trainer->optimizer->values * sizeof(float)};
    return true;
  }
  if (hook->file == WT_FILE_BEST && index == 0 && trainer->best_weights) {
    *result = (wt_span){trainer->best_weights, (size_t)wt_trainer_weight_bytes(trainer)};
    return true;
  }
  return false;
}

// Tensors are referred to, not copied: the host holds back the next update until the save is over.
static void save_tensors(void *context, const char *id, wt_content *content) {
  const wt_trainer *trainer = ((const wt_core_hook *)context)->trainer;
  const wt_backend *backend = trainer->backend;
  wt_optimizer_finish(trainer->optimizer, &trainer->optimizer->clearing, trainer->executor);
  wt_span piece;
  for (int i = 0; wt_core_span_at(context, i, &piece); i++) {
    wt_content_reference(content, backend->download(backend, piece.memory, 0, piece.size), piece.size);
  }
  wt_content_finish(content, NULL);
}

static bool check_tensors(void *context, const wt_file *file) {
  size_t size = 0;
  wt_span piece;
  for (int i = 0; wt_core_span_at(context, i, &piece); i++) {
    size += piece.size;
  }
  return size == file->size;
}

static void restore_tensors(void *context, const char *id, const wt_file *file) {
  const wt_backend *backend = ((const wt_core_hook *)context)->trainer->backend;
  size_t offset = 0;
  wt_span piece;
  for (int i = 0; wt_core_span_at(context, i, &piece); i++) {
    void *staged = backend->stage(backend, piece.memory, 0, piece.size);
    file->read(file, offset, staged, piece.size);
    backend->upload(backend, piece.memory, 0, staged, piece.size);
    offset += piece.size;
  }
}

static size_t history_bytes(const wt_progress *progress) {
  return (size_t)progress->epochs * sizeof(wt_epoch);
}

size_t wt_progress_bytes(const wt_trainer *trainer) {
  return sizeof(wt_progress) + history_bytes(&trainer->progress);
}

void wt_progress_write(const wt_trainer *trainer, char *bytes) {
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
  wt_progress_write(trainer, wt_content_reserve(content, wt_progress_bytes(trainer)));
  wt_content_finish(content, NULL);
}

static bool is_count(double value, double most) {
  return value >= 0 && value <= most && value == floor(value);
}

bool wt_progress_check(void *context, const wt_file *file) {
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

void wt_progress_restore(void *context, const char *id, const wt_file *file) {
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
    [WT_FILE_PROGRESS] = {save_progress, wt_progress_check, wt_progress_restore},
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
