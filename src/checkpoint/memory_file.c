#include "checkpoint/memory_file.h"

#include <string.h>

void wt_read_memory(const wt_file *file, size_t offset, void *into, size_t size) {
  memcpy(into, (const uint8_t *)file->context + offset, size);
}
