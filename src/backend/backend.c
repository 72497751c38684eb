#include "backend/backend.h"

#include "base/random.h"

#include <string.h>

uint64_t wt_sample_key(const wt_batch_context *context, const wt_call *call, int sample) {
  return wt_random(wt_random(context->key, call->id), context->first_place + sample);
}

void wt_backend_clear(const wt_backend *backend, wt_memory *memory, size_t bytes) {
  backend->upload(backend, memory, 0, memset(backend->stage(backend, memory, 0, bytes), 0, bytes), bytes);
}
