#include "checkpoint/save.h"

#include "base/status.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const uint8_t *data;
  size_t size;
  void *owned;
} span;

struct wt_content {
  wt_named_saver source;
  span *spans;
  int span_count;
  int span_capacity;
  size_t size;
  wt_status status;
  atomic_bool finished;
};

struct wt_save {
  wt_checkpoint_id id;
  wt_content *contents;
  int count;
  int parts_given;
  int extras_given; // how many contents have been looked at for the application's files
  uint8_t *buffer;
  wt_chunk chunk;
  wt_saved_file file;
};

static bool add_span(wt_content *content, span added) {
  if (!wt_reserve((void *)&content->spans, &content->span_capacity, content->span_count + 1, sizeof added,
                  &content->status)) {
    return false;
  }
  content->spans[content->span_count++] = added;
  content->size += added.size;
  return true;
}

void wt_content_reference(wt_content *content, const void *data, size_t size) {
  add_span(content, (span){data, size, NULL});
}

void *wt_content_reserve(wt_content *content, size_t size) {
  void *data = wt_allocate((double)size, "the content", &content->status);
  if (data && !add_span(content, (span){data, size, data})) {
    free(data);
    return NULL;
  }
  return data;
}

void wt_content_finish(wt_content *content, const char *failure) {
  if (failure) {
    wt_fail(&content->status, WT_STORAGE, "%s", failure);
  }
  atomic_store_explicit(&content->finished, true, memory_order_release);
}

wt_save *wt_save_begin(const wt_checkpoint_id *id, const wt_named_saver *savers, int count, wt_status *status) {
  wt_save *save = wt_allocate(sizeof *save, "a save", status);
  wt_content *contents = save ? wt_allocate((double)count * sizeof *contents, "a save", status) : NULL;
  if (!contents) {
    free(save);
    return NULL;
  }
  save->id = *id;
  save->contents = contents;
  save->count = count;
  for (int i = 0; i < count; i++) {
    contents[i].source = savers[i];
    savers[i].saver.save(savers[i].saver.context, save->id.text, &contents[i]);
  }
  return save;
}

void wt_save_destroy(wt_save *save) {
  if (!save) {
    return;
  }
  for (int i = 0; i < save->count; i++) {
    for (int s = 0; s < save->contents[i].span_count; s++) {
      free(save->contents[i].spans[s].owned);
    }
    free(save->contents[i].spans);
  }
  free(save->contents);
  free(save->buffer);
  free(save);
}

const wt_checkpoint_id *wt_save_id(const wt_save *save) {
  return &save->id;
}

static bool is_core(const wt_content *content) {
  return content->source.saver.is_core;
}

// Whether the content is one of the application's files, and has not failed.
static bool is_extra(const wt_content *content) {
  return !is_core(content) && content->status.code == WT_OK;
}

static size_t core_size(const wt_save *save) {
  size_t size = 0;
  for (int i = 0; i < save->count; i++) {
    size += is_core(&save->contents[i]) ? save->contents[i].size : 0;
  }
  return size;
}

double wt_save_buffer_bytes(double core_bytes) {
  return core_bytes < WT_PART_BYTES ? core_bytes : WT_PART_BYTES;
}

// An application's file that there is no room to hand over is lost alone, and the save goes on without it.
static bool allocate_buffer(wt_save *save, wt_status *status) {
  wt_status *blamed = NULL;
  while (!save->buffer && blamed != status) {
    size_t largest = (size_t)wt_save_buffer_bytes((double)core_size(save));
    blamed = status;
    for (int i = 0; i < save->count; i++) {
      wt_content *content = &save->contents[i];
      if (is_extra(content) && content->size > largest) {
        largest = content->size;
        blamed = &content->status;
      }
    }
    save->buffer = wt_allocate_tensor((double)largest, "a checkpoint's chunks", blamed);
  }
  return save->buffer != NULL;
}

wt_outcome wt_save_poll(wt_save *save, wt_status *status) {
  for (int i = 0; i < save->count; i++) {
    if (!atomic_load_explicit(&save->contents[i].finished, memory_order_acquire)) {
      return WT_PAUSED;
    }
  }
  for (int i = 0; i < save->count; i++) {
    if (is_core(&save->contents[i]) && save->contents[i].status.code != WT_OK) {
      *status = save->contents[i].status;
      return WT_FAILED;
    }
  }
  return allocate_buffer(save, status) ? WT_DONE : WT_FAILED;
}

const wt_saved_file *wt_save_file(wt_save *save, int index) {
  if (index >= save->count) {
    return NULL;
  }
  const wt_content *content = &save->contents[index];
  const char *failure = content->status.code == WT_OK ? NULL : content->status.message;
  save->file = (wt_saved_file){content->source.extension, content->size, is_core(content), failure};
  return &save->file;
}

// Appends the content to the chunk, past the first `*skip` bytes and up to `limit` bytes of chunk.
static void gather(wt_save *save, const wt_content *content, size_t *skip, size_t limit) {
  for (int i = 0; i < content->span_count; i++) {
    const span *piece = &content->spans[i];
    if (*skip >= piece->size) {
      *skip -= piece->size;
      continue;
    }
    const size_t room = limit - save->chunk.size;
    const size_t size = piece->size - *skip < room ? piece->size - *skip : room;
    memcpy(save->buffer + save->chunk.size, piece->data + *skip, size);
    save->chunk.size += size;
    *skip = 0;
  }
}

static bool next_part(wt_save *save) {
  const int parts = (int)((core_size(save) + WT_PART_BYTES - 1) / WT_PART_BYTES);
  if (save->parts_given == parts) {
    return false;
  }
  size_t skip = (size_t)save->parts_given * WT_PART_BYTES;
  for (int i = 0; i < save->count; i++) {
    if (is_core(&save->contents[i])) {
      gather(save, &save->contents[i], &skip, WT_PART_BYTES);
    }
  }
  save->chunk.part = save->parts_given++;
  save->chunk.parts = parts;
  return true;
}

static bool next_extra(wt_save *save) {
  while (save->extras_given < save->count) {
    const wt_content *content = &save->contents[save->extras_given++];
    if (is_extra(content)) {
      size_t skip = 0;
      gather(save, content, &skip, content->size);
      save->chunk.extension = content->source.extension;
      return true;
    }
  }
  return false;
}

const wt_chunk *wt_save_next_chunk(wt_save *save) {
  save->chunk = (wt_chunk){.data = save->buffer};
  if (!next_part(save) && !next_extra(save)) {
    return NULL;
  }
  save->chunk.checksum = wt_hash(save->buffer, save->chunk.size, 0);
  return &save->chunk;
}
