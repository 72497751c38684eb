#include "tests/c/support/remote_backend.h"

#include "tests/c/support/check.h"

#include <stdlib.h>
#include <string.h>

enum {
  MOST_BLOCKS = 512
};

// Far beyond the end of the heap, so that to read through a handle traps.
static const uintptr_t FIRST_HANDLE = 0xF0000000U;

typedef struct {
  char *device;
  char *host; // where downloads and staging go
  size_t bytes;
} block;

static block blocks[MOST_BLOCKS];

int remote_blocks(void) {
  int count = 0;
  for (int i = 0; i < MOST_BLOCKS; i++) {
    count += blocks[i].device != NULL;
  }
  return count;
}

static wt_memory *handle_of(int index) {
  return (wt_memory *)(FIRST_HANDLE + index); // NOLINT(performance-no-int-to-ptr)
}

static block *block_of(const wt_memory *memory, size_t end) {
  const uintptr_t index = (uintptr_t)memory - FIRST_HANDLE;
  CHECK(index < MOST_BLOCKS && blocks[index].device && end <= blocks[index].bytes);
  return &blocks[index];
}

static char *spoil(char *values, size_t bytes) {
  return memset(values, 0xFF, bytes);
}

static wt_memory *allocate(const wt_backend *backend, double bytes, const char *purpose, wt_status *status) {
  int index = 0;
  while (blocks[index].device) {
    CHECK(++index < MOST_BLOCKS);
  }
  char *device = wt_allocate_tensor(bytes, purpose, status);
  char *host = wt_allocate_tensor(bytes, purpose, status);
  CHECK(device && host);
  blocks[index] = (block){spoil(device, (size_t)bytes), spoil(host, (size_t)bytes), (size_t)bytes};
  return handle_of(index);
}

static void release(const wt_backend *backend, wt_memory *memory) {
  if (memory) {
    block *released = block_of(memory, 0);
    free(released->device);
    free(released->host);
    *released = (block){0};
  }
}

static void *download(const wt_backend *backend, wt_memory *from, size_t offset, size_t bytes) {
  const block *source = block_of(from, offset + bytes);
  return memcpy(source->host + offset, source->device + offset, bytes);
}

static void *stage(const wt_backend *backend, wt_memory *to, size_t offset, size_t bytes) {
  return spoil(block_of(to, offset + bytes)->host + offset, bytes);
}

static void upload(const wt_backend *backend, wt_memory *to, size_t offset, const void *from, size_t bytes) {
  const block *target = block_of(to, offset + bytes);
  memcpy(target->device + offset, from, bytes);
  spoil(target->host + offset, bytes);
}

static void copy(const wt_backend *backend, wt_memory *to, size_t to_offset, wt_memory *from, size_t from_offset,
                 size_t bytes) {
  upload(backend, to, to_offset, block_of(from, from_offset + bytes)->device + from_offset, bytes);
}

static bool schedule(const wt_backend *backend, const wt_call *call, wt_op_schedule *needs, wt_status *status) {
  return wt_cpu_backend()->schedule(wt_cpu_backend(), call, needs, status);
}

// Turns a handle into the CPU's for the same block.
static void translate(wt_memory **memory) {
  *memory = *memory ? (wt_memory *)block_of(*memory, 0)->device : NULL;
}

static wt_outcome run(const wt_backend *backend, wt_dispatch *dispatch, const wt_executor *executor, double deadline) {
  wt_dispatch local = *dispatch;
  translate(&local.out.memory);
  translate(&local.d_out.memory);
  translate(&local.saved.memory);
  translate(&local.work.memory);
  translate(&local.cache.memory);
  for (int i = 0; i < WT_MAX_INPUTS; i++) {
    translate(&local.in[i].memory);
    translate(&local.d_in[i].memory);
  }
  const wt_outcome outcome = wt_cpu_backend()->run(wt_cpu_backend(), &local, executor, deadline);
  dispatch->round = local.round;
  dispatch->phase = local.phase;
  dispatch->tile = local.tile;
  return outcome;
}

static wt_outcome optimize(const wt_backend *backend, wt_optimizer_job *job, const wt_executor *executor,
                           double deadline) {
  wt_optimizer_job local = *job;
  local.segments = copy_of(job->segments, job->count * sizeof(wt_segment));
  translate(&local.moments[0]);
  translate(&local.moments[1]);
  translate(&local.sums);
  for (int i = 0; job->action != WT_CLEAR_MOMENTS && i < job->count; i++) {
    translate(&local.segments[i].gradient.values.memory);
    translate(&local.segments[i].gradient.by_column.memory);
    if (job->action == WT_UPDATE_WEIGHTS) {
      const wt_location weights = local.segments[i].weights;
      stage(backend, weights.memory, weights.offset, local.segments[i].count * sizeof(float)); // spoils downloads
      translate(&local.segments[i].weights.memory);
    }
  }
  const wt_outcome outcome = wt_cpu_backend()->optimize(wt_cpu_backend(), &local, executor, deadline);
  job->next = local.next;
  for (int i = 0; i < job->count; i++) {
    job->segments[i].squares = local.segments[i].squares;
  }
  return outcome;
}

static wt_outcome merge(const wt_backend *backend, wt_merge_job *job, const wt_executor *executor, double deadline) {
  wt_merge_job local = *job;
  translate(&local.out);
  translate(&local.weight);
  translate(&local.a);
  translate(&local.b);
  const wt_outcome outcome = wt_cpu_backend()->merge(wt_cpu_backend(), &local, executor, deadline);
  job->next = local.next;
  return outcome;
}

const wt_backend REMOTE_BACKEND = {allocate, release, download, stage, upload, copy, schedule, run, optimize, merge};
