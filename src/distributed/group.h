// What replicas do together. docs/formats.md describes their messages.
//
// Every replica makes the same calls in the same order. A call gives WT_NEEDS_PEER until it is WT_DONE, and is repeated
// with the same arguments until then. WT_STOPPED and WT_FAILED are final, and `failure` explains the second.
#pragma once

#include "base/status.h"

// The latest message from one replica, which may be this one, and whether it has left.
typedef struct {
  char *data;
  size_t capacity;
  size_t size;
  double left_after; // this many exchanges; infinite while it takes part
} wt_member;

struct wt_group {
  wt_rendezvous *rendezvous;
  int rank;
  int size;
  double timeout;
  double exchanges; // that are finished
  bool is_exchanging;
  int awaited; // messages of the exchange under way
  bool has_summed_slice;
  wt_status failure;
  bool is_failure_foreign; // another replica reported it
  wt_member members[];
};

// Afterwards `members[0]` holds what replica 0 gave. The others' arguments are ignored.
wt_outcome wt_group_broadcast(wt_group *group, const char *tensor, const void *data, size_t size);
// Replaces each of a few values with its sum over the replicas, in the order of their ranks, or with the largest.
wt_outcome wt_group_combine(wt_group *group, const char *tensor, double *values, int count, bool takes_largest);
// The same sum for many values. Each replica adds up one slice, so its traffic does not grow with the group.
wt_outcome wt_group_sum_gradients(wt_group *group, float *values, size_t count);
// The most that its messages take at once.
double wt_group_message_bytes(double gradient_bytes);

// Fails the group over a message from `rank` that makes no sense. Gives WT_FAILED.
wt_outcome wt_group_refuse(wt_group *group, int rank);
// Passes `outcome` on, and fills in the status if that is the group's failure.
wt_outcome wt_group_explain(const wt_group *group, wt_outcome outcome, wt_status *status);
