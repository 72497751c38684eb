#include "distributed/rendezvous.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A receive if it has a receiver, and otherwise a send with its data.
struct wt_waiter {
  wt_waiter *next;
  wt_key key;
  wt_receiver receiver;
  double deadline;
  size_t size;
  char data[];
};

static bool is_same_key(const wt_key *a, const wt_key *b) {
  return a->source == b->source && a->destination == b->destination && a->step == b->step &&
         strncmp(a->tensor, b->tensor, sizeof a->tensor) == 0;
}

static bool check_key(const wt_rendezvous *rendezvous, const wt_key *key, wt_status *status) {
  const int other = key->source == rendezvous->rank ? key->destination : key->source;
  const bool is_ours = key->source == rendezvous->rank || key->destination == rendezvous->rank;
  return (is_ours && other >= 0 && other < rendezvous->size) ||
         wt_fail(status, WT_INVALID_ARGUMENT, "Replica %d of %d has no part in a message from %d to %d.",
                 rendezvous->rank, rendezvous->size, key->source, key->destination);
}

// Takes the counterpart of a send or a receive out of the table. `*match` is NULL if that has not come yet.
static bool take_match(wt_rendezvous *rendezvous, const wt_key *key, bool is_send, wt_waiter **match,
                       wt_status *status) {
  if (rendezvous->failure.code != WT_OK) {
    *status = rendezvous->failure;
    return false;
  }
  if (!check_key(rendezvous, key, status)) {
    return false;
  }
  wt_waiter **place = &rendezvous->waiters;
  while (*place && !is_same_key(&(*place)->key, key)) {
    place = &(*place)->next;
  }
  wt_waiter *found = *place;
  if (found && is_send == (found->receiver.done == NULL)) {
    return wt_fail(status, WT_ALREADY_EXISTS, "\"%.32s\" from replica %d to %d was %s twice.", key->tensor, key->source,
                   key->destination, is_send ? "sent" : "asked for");
  }
  if (found) {
    *place = found->next;
  }
  *match = found;
  return true;
}

static wt_waiter *add_waiter(wt_rendezvous *rendezvous, const wt_key *key, size_t size, wt_status *status) {
  wt_waiter *waiter = wt_allocate_tensor((double)size + sizeof *waiter, "a message between replicas", status);
  if (waiter) {
    *waiter = (wt_waiter){.next = rendezvous->waiters, .key = *key, .deadline = INFINITY, .size = size};
    rendezvous->waiters = waiter;
  }
  return waiter;
}

bool wt_rendezvous_send(wt_rendezvous *rendezvous, const wt_key *key, const void *data, size_t size,
                        wt_status *status) {
  wt_waiter *receive = NULL;
  if (!take_match(rendezvous, key, true, &receive, status)) {
    return false;
  }
  if (receive) {
    receive->receiver.done(receive->receiver.context, &receive->key, data, size, NULL);
    free(receive);
    return true;
  }
  wt_waiter *send = add_waiter(rendezvous, key, size, status);
  if (send && size > 0) {
    memcpy(send->data, data, size);
  }
  return send != NULL;
}

void wt_rendezvous_receive(wt_rendezvous *rendezvous, const wt_key *key, double deadline, wt_receiver receiver) {
  wt_status status;
  wt_waiter *send = NULL;
  const bool is_valid = take_match(rendezvous, key, false, &send, &status);
  if (send) {
    receiver.done(receiver.context, key, send->data, send->size, NULL);
    free(send);
    return;
  }
  wt_waiter *receive = is_valid ? add_waiter(rendezvous, key, 0, &status) : NULL;
  if (!receive) {
    receiver.done(receiver.context, key, NULL, 0, &status);
    return;
  }
  receive->receiver = receiver;
  receive->deadline = deadline;
  const bool is_remote = key->source != rendezvous->rank;
  if (is_remote && !rendezvous->builder.receive_from_remote_async(rendezvous->link, key, &status)) {
    wt_rendezvous_abort(rendezvous, &status);
  }
}

void wt_rendezvous_abort(wt_rendezvous *rendezvous, const wt_status *why) {
  if (rendezvous->failure.code != WT_OK) {
    return;
  }
  rendezvous->failure = *why;
  if (why->code == WT_OK) {
    rendezvous->failure.code = WT_NETWORK;
  }
  // From here on nothing enters or leaves the table, whatever the receivers call.
  while (rendezvous->waiters) {
    wt_waiter *first = rendezvous->waiters;
    rendezvous->waiters = first->next;
    if (first->receiver.done) {
      first->receiver.done(first->receiver.context, &first->key, NULL, 0, &rendezvous->failure);
    }
    free(first);
  }
}

void wt_rendezvous_cancel(void *rendezvous) {
  wt_status why;
  wt_fail(&why, WT_NETWORK, "Replica %d has left the group.", ((const wt_rendezvous *)rendezvous)->rank);
  wt_rendezvous_abort(rendezvous, &why);
}

double wt_rendezvous_expire(wt_rendezvous *rendezvous) {
  double next = INFINITY;
  for (const wt_waiter *waiter = rendezvous->waiters; waiter; waiter = waiter->next) {
    if (waiter->deadline <= wt_now()) {
      wt_status why;
      wt_fail(&why, WT_NETWORK,
              "Replica %d did not send \"%.32s\" to replica %d in time. If it is only slow, raise timeoutSeconds.",
              waiter->key.source, waiter->key.tensor, waiter->key.destination);
      wt_rendezvous_abort(rendezvous, &why);
      return INFINITY;
    }
    next = fmin(next, waiter->deadline);
  }
  return next;
}
