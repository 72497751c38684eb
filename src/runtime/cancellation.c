#include "base/status.h"
#include "runtime/sync.h"

#include <stdlib.h>

typedef struct listener {
  wt_cancel_callback callback;
  void *context;
  struct listener *next;
} listener;

struct wt_cancellation {
  atomic_int *flag;
  atomic_int own_flag;
  wt_mutex mutex;
  listener *listeners; // not yet called, oldest first
};

wt_cancellation *wt_cancellation_create(int32_t *flag, wt_status *status) {
  wt_cancellation *cancellation = wt_allocate(sizeof *cancellation, "a cancellation", status);
  if (cancellation) {
    cancellation->flag = flag ? (atomic_int *)flag : &cancellation->own_flag;
  }
  return cancellation;
}

void wt_cancellation_destroy(wt_cancellation *cancellation) {
  while (cancellation && cancellation->listeners) {
    listener *first = cancellation->listeners;
    cancellation->listeners = first->next;
    free(first);
  }
  free(cancellation);
}

bool wt_cancellation_poll(void *cancellation) {
  return atomic_load_explicit(((wt_cancellation *)cancellation)->flag, memory_order_acquire) != 0;
}

void wt_cancellation_cancel(wt_cancellation *cancellation) {
  atomic_store_explicit(cancellation->flag, 1, memory_order_release);

  // Whoever takes the list calls it, so each listener runs once however many threads cancel.
  wt_mutex_lock(&cancellation->mutex);
  listener *pending = cancellation->listeners;
  cancellation->listeners = NULL;
  wt_mutex_unlock(&cancellation->mutex);

  while (pending) {
    listener *next = pending->next;
    pending->callback(pending->context);
    free(pending);
    pending = next;
  }
}

bool wt_cancellation_register(wt_cancellation *cancellation, wt_cancel_callback callback, void *context,
                              wt_status *status) {
  listener *added = wt_allocate(sizeof *added, "a cancel callback", status);
  if (!added) {
    return false;
  }
  *added = (listener){callback, context, NULL};

  wt_mutex_lock(&cancellation->mutex);
  listener **end = &cancellation->listeners;
  while (*end) {
    end = &(*end)->next;
  }
  *end = added;
  wt_mutex_unlock(&cancellation->mutex);

  if (wt_cancellation_poll(cancellation)) {
    wt_cancellation_cancel(cancellation);
  }
  return true;
}
