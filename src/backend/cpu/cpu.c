// The CPU backend's table and memory. The host can address that memory, so to download or to stage copies nothing.
#include "backend/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

static wt_memory *allocate(const wt_backend *backend, double bytes, const char *purpose, wt_status *status) {
  return wt_allocate_tensor(bytes, purpose, status);
}

static void release(const wt_backend *backend, wt_memory *memory) {
  free(memory);
}

static void *view(const wt_backend *backend, wt_memory *memory, size_t offset, size_t bytes) {
  return (char *)memory + offset;
}

static void upload(const wt_backend *backend, wt_memory *to, size_t offset, const void *from, size_t bytes) {
  char *address = (char *)to + offset;
  if (address != from) {
    memcpy(address, from, bytes);
  }
}

static void copy(const wt_backend *backend, wt_memory *to, size_t to_offset, wt_memory *from, size_t from_offset,
                 size_t bytes) {
  memcpy((char *)to + to_offset, (char *)from + from_offset, bytes);
}

const wt_backend *wt_cpu_backend(void) {
  static const wt_backend CPU = {
      .allocate = allocate,
      .release = release,
      .download = view,
      .stage = view,
      .upload = upload,
      .copy = copy,
      .schedule = wt_cpu_schedule,
      .run = wt_cpu_run,
      .optimize = wt_cpu_optimize,
      .merge = wt_cpu_merge,
  };
  return &CPU;
}
