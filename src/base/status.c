// For posix_memalign.
#define _POSIX_C_SOURCE 200809L // NOLINT

#include "base/status.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Keeps every offset into one allocation within an int.
static const double LARGEST_ALLOCATION = 2147483647.0 - WT_CACHE_LINE;

bool wt_fail(wt_status *status, wt_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(status->message, sizeof status->message, format, arguments);
  va_end(arguments);
  status->code = code;
  return false;
}

static void *checked(void *memory, double bytes, const char *purpose, wt_status *status) {
  if (!memory) {
    wt_fail(status, WT_OUT_OF_MEMORY, "There is no memory for %s (%s MB).", purpose,
            wt_number_describe(round(bytes / 1e5) / 10).text);
  }
  return memory;
}

void *wt_allocate(double bytes, const char *purpose, wt_status *status) {
  void *memory = bytes <= LARGEST_ALLOCATION ? calloc(bytes < 1 ? 1 : (size_t)bytes, 1) : NULL;
  return checked(memory, bytes, purpose, status);
}

void *wt_allocate_tensor(double bytes, const char *purpose, wt_status *status) {
  void *memory = NULL;
  if (bytes <= LARGEST_ALLOCATION && posix_memalign(&memory, WT_CACHE_LINE, bytes < 1 ? 1 : (size_t)bytes) != 0) {
    memory = NULL;
  }
  return checked(memory, bytes, purpose, status);
}

char *wt_copy_string(const char *text, wt_status *status) {
  const size_t size = strlen(text) + 1;
  char *copy = wt_allocate((double)size, "a name", status);
  return copy ? memcpy(copy, text, size) : NULL;
}

bool wt_reserve(void *items, int *capacity, int needed, size_t item_size, wt_status *status) {
  if (needed <= *capacity) {
    return true;
  }
  const double doubled = 2.0 * *capacity;
  const double grown = doubled > needed ? doubled : needed;
  void *larger = wt_allocate(grown * (double)item_size, "a list", status);
  if (!larger) {
    return false;
  }
  void *old = NULL;
  memcpy((void *)&old, items, sizeof old);
  if (old) {
    memcpy(larger, old, (size_t)*capacity * item_size);
  }
  free(old);
  memcpy(items, (void *)&larger, sizeof larger);
  *capacity = (int)grown;
  return true;
}
