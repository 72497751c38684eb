// Failing, and allocating in a way that fails with a message.
#pragma once

#include "wasmtrain.h"

enum {
  WT_CACHE_LINE = 64,
  WT_TENSOR_OVERHEAD = WT_CACHE_LINE + 20, // what aligning and the allocator's header add to `wt_allocate_tensor`
  WT_LIST_ROOM = 3,                        // how many times its items a list takes while `wt_reserve` doubles it
};

typedef struct {
  char text[32];
} wt_number_text;

// A number to nine digits, for a `%s`. Messages take no floats: the wasm links the printf that knows only integers.
wt_number_text wt_number_describe(double value);

// Always returns false, so that a caller can `return wt_fail(...)`.
__attribute__((format(printf, 3, 4))) bool wt_fail(wt_status *status, wt_code code, const char *format, ...);

// Sizes are doubles so that a product of dimensions cannot wrap around on its way here. `purpose` completes "no memory
// for ...". The memory is zeroed.
void *wt_allocate(double bytes, const char *purpose, wt_status *status);
// The same, left as it is and aligned to a cache line.
void *wt_allocate_tensor(double bytes, const char *purpose, wt_status *status);
char *wt_copy_string(const char *text, wt_status *status);

// Makes room for `needed` items in a growing array, whose pointer is at `items`. New room is zeroed.
bool wt_reserve(void *items, int *capacity, int needed, size_t item_size, wt_status *status);
