// The table in which sends and receives wait for each other.
#pragma once

#include "base/status.h"

typedef struct wt_waiter wt_waiter;

struct wt_rendezvous {
  int rank;
  int size;
  wt_waiter *waiters;
  wt_status failure; // WT_OK until it is aborted
  wt_rendezvous_builder builder;
  void *link; // what the builder's `init` made
};
