// A queue in a checkpoint. docs/formats.md describes the file.
#include "train/queue.h"

#include <math.h>
#include <string.h>

typedef struct {
  double released;
  double pushed;
  double is_closed;
} file_header;

typedef struct {
  int32_t dtype;
  int32_t size;
  int32_t width;
} record_header;

void wt_queue_save(const wt_queue *queue, wt_content *content) {
  // An endless stream that was closed can go on after a reload.
  const file_header header = {queue->released, queue->pushed, queue->is_closed && !wt_queue_is_endless(queue)};
  const int count = (int)(queue->pushed - queue->released);
  char *table = wt_content_reserve(content, sizeof header + sizeof(record_header) * count * queue->column_count);
  if (!table) {
    return;
  }
  memcpy(table, &header, sizeof header);
  record_header *entry = (record_header *)(table + sizeof header);
  for (int sample = 0; sample < count; sample++) {
    for (int i = 0; i < queue->column_count; i++) {
      const wt_record *record = &queue->columns[i]->records[wt_queue_slot(queue, queue->released + sample)];
      *entry++ = (record_header){(int32_t)record->dtype, record->size, record->width};
      wt_content_reference(content, record->data, (size_t)wt_record_bytes(record));
    }
  }
}

typedef struct {
  const wt_file *file;
  size_t entry;  // the offset of the next record's header
  size_t values; // and of its values
} cursor;

static bool suits(const record_header *entry, const wt_column *column) {
  if (column->holds_images) {
    return entry->dtype == WT_UINT8 && entry->size > 0 && entry->size % 3 == 0 && entry->width > 0 &&
           entry->size / 3 % entry->width == 0;
  }
  return entry->size >= 0 && (entry->dtype == WT_FLOAT32 || entry->dtype == WT_INT32 || entry->dtype == WT_UINT8);
}

static bool load_record(cursor *at, wt_column *column, int slot, wt_status *status) {
  record_header entry;
  at->file->read(at->file, at->entry, &entry, sizeof entry);
  at->entry += sizeof entry;
  if (!suits(&entry, column)) {
    return false;
  }
  const wt_record like = {.size = entry.size, .width = entry.width, .dtype = (wt_dtype)entry.dtype};
  const double bytes = wt_record_bytes(&like);
  void *storage = bytes <= (double)(at->file->size - at->values) ? wt_queue_place(column, slot, like, status) : NULL;
  if (storage) {
    at->file->read(at->file, at->values, storage, (size_t)bytes);
    at->values += (size_t)bytes;
  }
  return storage != NULL;
}

static bool is_sound(const file_header *header, const wt_queue *queue) {
  const double count = header->pushed - header->released;
  return header->released >= 0 && header->released <= (wt_queue_is_endless(queue) ? 0x1p52 : 0) &&
         header->released == floor(header->released) && count >= 0 && count <= queue->slots && count == floor(count);
}

bool wt_queue_load(wt_queue *queue, const wt_file *file) {
  wt_queue_empty(queue);
  file_header header;
  if (file->size < sizeof header) {
    return false;
  }
  file->read(file, 0, &header, sizeof header);
  const double count = header.pushed - header.released;
  const double table_end = sizeof header + count * queue->column_count * sizeof(record_header);
  if (!is_sound(&header, queue) || table_end > (double)file->size) {
    return false;
  }

  cursor at = {file, sizeof header, (size_t)table_end};
  wt_status ignored;
  for (int sample = 0; sample < (int)count; sample++) {
    const int slot = wt_queue_slot(queue, header.released + sample);
    for (int i = 0; i < queue->column_count; i++) {
      if (!load_record(&at, queue->columns[i], slot, &ignored)) {
        return false;
      }
    }
    if (!wt_queue_check(queue, queue->samples, slot, &ignored)) {
      return false;
    }
  }
  if (at.values != file->size) {
    return false;
  }
  queue->released = header.released;
  queue->pushed = header.pushed;
  queue->is_closed = header.is_closed != 0;
  return true;
}
