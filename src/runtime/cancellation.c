#include "base/status.h"
#include "runtime/sync.h"

#include <stdlib.h>

typedef struct listener {
  wt_cancel_callback callback;
  void *context;
  struct listener *next;
} listener;

struct wt_cancellation {
  atomic_bool cancelled;
  wt_mutex mutex;
  listener *listeners; // not yet called, oldest first
};

wt_cancellation *wt_cancellation_create(wt_status *status) {
  return wt_allocate(sizeof(wt_cancellation), "a cancellation", status);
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
  return atomic_load_explicit(&((wt_cancellation *)cancellation)->cancelled, memory_order_acquire);
}

void wt_cancellation_cancel(wt_cancellation *cancellation) {
  atomic_store_explicit(&cancellation->cancelled, true, memory_order_release);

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

  // The flag is set before the list is taken, so a listener that goes in while it is clear will be called.
  wt_mutex_lock(&cancellation->mutex);
  const bool is_late = wt_cancellation_poll(cancellation);
  if (!is_late) {
    listener **end = &cancellation->listeners;
    while (*end) {
      end = &(*end)->next;
    }
    *end = added;
  }
  wt_mutex_unlock(&cancellation->mutex);

  if (is_late) {
    free(added);
    callback(context);
  }
  return true;
}
