// The registry of save and restore callbacks. Every function copies what it needs under the lock and calls callbacks
// after letting go of it.
#include "base/status.h"
#include "checkpoint/memory_file.h"
#include "checkpoint/save.h"
#include "runtime/sync.h"

#include <stdlib.h>
#include <string.h>

// Each callback is absent while its function is NULL.
typedef struct {
  char extension[WT_MAX_EXTENSION];
  wt_saver saver;
  wt_restorer restorer;
  void *unclaimed; // a file of the last restore that no restorer was there for
  size_t unclaimed_size;
} entry;

struct wt_checkpoint_manager {
  wt_mutex mutex;
  entry *entries;
  int count;
  int capacity;
  wt_checkpoint_id saved; // empty before the first save
  wt_checkpoint_id restored;
};

wt_checkpoint_manager *wt_checkpoint_manager_create(wt_status *status) {
  return wt_allocate(sizeof(wt_checkpoint_manager), "a checkpoint manager", status);
}

void wt_checkpoint_manager_destroy(wt_checkpoint_manager *manager) {
  if (!manager) {
    return;
  }
  for (int i = 0; i < manager->count; i++) {
    free(manager->entries[i].unclaimed);
  }
  free(manager->entries);
  free(manager);
}

static entry *find(const wt_checkpoint_manager *manager, const char *extension) {
  for (int i = 0; i < manager->count; i++) {
    if (strcmp(manager->entries[i].extension, extension) == 0) {
      return &manager->entries[i];
    }
  }
  return NULL;
}

static entry *find_or_add(wt_checkpoint_manager *manager, const char *extension, wt_status *status) {
  entry *found = find(manager, extension);
  if (found) {
    return found;
  }
  const size_t length = strlen(extension);
  if (length == 0 || length >= WT_MAX_EXTENSION || strchr(extension, '/')) {
    wt_fail(status, WT_INVALID_ARGUMENT, "\"%s\" is not a file extension.", extension);
    return NULL;
  }
  if (!wt_reserve((void *)&manager->entries, &manager->capacity, manager->count + 1, sizeof(entry), status)) {
    return NULL;
  }
  entry *added = &manager->entries[manager->count++];
  memcpy(added->extension, extension, length + 1);
  return added;
}

static bool fail_as_taken(wt_status *status, const char *kind, const char *extension) {
  return wt_fail(status, WT_ALREADY_EXISTS, "A %s callback for \"%s\" is already registered.", kind, extension);
}

static wt_named_saver name_saver(const entry *source) {
  wt_named_saver named = {.saver = source->saver};
  memcpy(named.extension, source->extension, sizeof named.extension);
  return named;
}

bool wt_checkpoint_register_save(wt_checkpoint_manager *manager, const char *extension, wt_saver saver, wt_save **late,
                                 wt_status *status) {
  *late = NULL;
  wt_named_saver named = {0};

  wt_mutex_lock(&manager->mutex);
  entry *slot = find_or_add(manager, extension, status);
  const bool added = slot && (!slot->saver.save || fail_as_taken(status, "save", extension));
  if (added) {
    slot->saver = saver;
    named = name_saver(slot);
  }
  const wt_checkpoint_id saved = manager->saved;
  wt_mutex_unlock(&manager->mutex);

  if (!added || saver.is_core || !saved.text[0]) {
    return added;
  }
  *late = wt_save_begin(&saved, &named, 1, status);
  return *late != NULL;
}

bool wt_checkpoint_register_restore(wt_checkpoint_manager *manager, const char *extension, wt_restorer restorer,
                                    wt_status *status) {
  wt_file missed = {.extension = extension, .read = wt_read_memory};

  wt_mutex_lock(&manager->mutex);
  entry *slot = find_or_add(manager, extension, status);
  const bool added = slot && (!slot->restorer.restore || fail_as_taken(status, "restore", extension));
  if (added) {
    slot->restorer = restorer;
    missed.context = slot->unclaimed;
    missed.size = slot->unclaimed_size;
    slot->unclaimed = NULL;
  }
  const wt_checkpoint_id restored = manager->restored;
  wt_mutex_unlock(&manager->mutex);

  if (missed.context && !restorer.check) {
    restorer.restore(restorer.context, restored.text, &missed);
  }
  free(missed.context);
  return added;
}

static entry look_up(wt_checkpoint_manager *manager, const char *extension) {
  wt_mutex_lock(&manager->mutex);
  const entry *found = find(manager, extension);
  const entry copy = found ? *found : (entry){0};
  wt_mutex_unlock(&manager->mutex);
  return copy;
}

bool wt_checkpoint_has_save(wt_checkpoint_manager *manager, const char *extension) {
  return look_up(manager, extension).saver.save != NULL;
}

bool wt_checkpoint_has_restore(wt_checkpoint_manager *manager, const char *extension) {
  return look_up(manager, extension).restorer.restore != NULL;
}

void wt_checkpoint_unregister(wt_checkpoint_manager *manager, const char *extension) {
  wt_mutex_lock(&manager->mutex);
  entry *found = find(manager, extension);
  if (found) {
    found->saver = (wt_saver){0};
    found->restorer = (wt_restorer){0};
  }
  wt_mutex_unlock(&manager->mutex);
}

static bool copy_id(wt_checkpoint_id *copy, const char *id, wt_status *status) {
  const size_t length = strlen(id);
  if (length == 0 || length >= WT_MAX_ID) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "\"%s\" is not a checkpoint's id.", id);
  }
  memcpy(copy->text, id, length + 1);
  return true;
}

wt_save *wt_checkpoint_save(wt_checkpoint_manager *manager, const char *id, wt_status *status) {
  wt_checkpoint_id kept = {0};
  if (!copy_id(&kept, id, status)) {
    return NULL;
  }
  int count = 0;
  wt_mutex_lock(&manager->mutex);
  wt_named_saver *savers = wt_allocate((double)manager->count * sizeof *savers, "a save", status);
  for (int i = 0; savers && i < manager->count; i++) {
    if (manager->entries[i].saver.save) {
      savers[count++] = name_saver(&manager->entries[i]);
    }
  }
  wt_mutex_unlock(&manager->mutex);

  wt_save *save = savers ? wt_save_begin(&kept, savers, count, status) : NULL;
  free(savers);
  return save;
}

void wt_checkpoint_commit(wt_checkpoint_manager *manager, const wt_save *save) {
  wt_mutex_lock(&manager->mutex);
  manager->saved = *wt_save_id(save);
  wt_mutex_unlock(&manager->mutex);
}

static const wt_file *find_file(const wt_file *files, int count, const char *extension) {
  for (int i = 0; i < count; i++) {
    if (strcmp(files[i].extension, extension) == 0) {
      return &files[i];
    }
  }
  return NULL;
}

// Entries are never removed or moved up, so a place stays valid while others register.
static bool entry_at(wt_checkpoint_manager *manager, int index, entry *copy) {
  wt_mutex_lock(&manager->mutex);
  const bool exists = index < manager->count;
  if (exists) {
    *copy = manager->entries[index];
  }
  wt_mutex_unlock(&manager->mutex);
  return exists;
}

static bool check_core_files(wt_checkpoint_manager *manager, const wt_file *files, int count, wt_status *status) {
  entry copy;
  for (int i = 0; entry_at(manager, i, &copy); i++) {
    const wt_file *file = find_file(files, count, copy.extension);
    if (copy.restorer.check && (!file || !copy.restorer.check(copy.restorer.context, file))) {
      return wt_fail(status, WT_BAD_FILE, "The checkpoint's \"%s\" %s.", copy.extension,
                     file ? "does not fit this run" : "is missing");
    }
  }
  return true;
}

static void begin_restore(wt_checkpoint_manager *manager, const wt_checkpoint_id *id) {
  wt_mutex_lock(&manager->mutex);
  manager->restored = *id;
  for (int i = 0; i < manager->count; i++) {
    free(manager->entries[i].unclaimed);
    manager->entries[i].unclaimed = NULL;
  }
  wt_mutex_unlock(&manager->mutex);
}

// Copies the file for a restorer that registers later. One may have done so while the copy was made, and is then
// returned in `restorer`.
static bool keep_unclaimed(wt_checkpoint_manager *manager, const wt_file *file, wt_restorer *restorer,
                           wt_status *status) {
  void *copy = wt_allocate((double)file->size, "a checkpoint's content", status);
  if (!copy) {
    return false;
  }
  file->read(file, 0, copy, file->size);

  wt_mutex_lock(&manager->mutex);
  entry *slot = find_or_add(manager, file->extension, status);
  if (slot && slot->restorer.restore) {
    *restorer = slot->restorer;
  } else if (slot) {
    void *older = slot->unclaimed;
    slot->unclaimed = copy;
    slot->unclaimed_size = file->size;
    copy = older;
  }
  wt_mutex_unlock(&manager->mutex);
  free(copy);
  return slot != NULL;
}

bool wt_checkpoint_restore(wt_checkpoint_manager *manager, const char *id, const wt_file *files, int count,
                           wt_status *status) {
  wt_checkpoint_id kept = {0};
  if (!copy_id(&kept, id, status) || !check_core_files(manager, files, count, status)) {
    return false;
  }
  begin_restore(manager, &kept);

  // The application's files go first: only they can still fail, and the core's state is then untouched.
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < count; i++) {
      wt_restorer restorer = look_up(manager, files[i].extension).restorer;
      if ((restorer.check != NULL) != (round == 1)) {
        continue;
      }
      if (!restorer.restore && !keep_unclaimed(manager, &files[i], &restorer, status)) {
        return false;
      }
      if (restorer.restore) {
        restorer.restore(restorer.context, id, &files[i]);
      }
    }
  }
  return true;
}
