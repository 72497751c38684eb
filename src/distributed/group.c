#include "distributed/group.h"

#include "distributed/rendezvous.h"
#include "kernels_simd/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A replica's last message. The others ask for it at the start, so it reaches them whatever they are waiting for.
typedef struct {
  double exchanges;
  wt_status why; // WT_OK if it finished or was stopped
} farewell;

static const char FAREWELL[] = "farewell";

static wt_key key_of(int source, int destination, const char *tensor, double step) {
  wt_key key = {.source = source, .destination = destination, .step = step};
  memcpy(key.tensor, tensor, strlen(tensor));
  return key;
}

// The key is part of a message's checksum, so that one delivered to the wrong place counts as damaged.
static uint64_t checksum_of(const wt_key *key, uint64_t content_hash) {
  return wt_hash(key, sizeof *key, content_hash);
}

static void fail_with(wt_group *group, const wt_status *why) {
  if (group->failure.code == WT_OK) {
    group->failure = *why;
  }
}

wt_outcome wt_group_refuse(wt_group *group, int rank) {
  wt_status why;
  wt_fail(&why, WT_NETWORK, "Replica %d got a malformed message from replica %d.", group->rank, rank);
  fail_with(group, &why);
  return WT_FAILED;
}

wt_outcome wt_group_explain(const wt_group *group, wt_outcome outcome, wt_status *status) {
  if (outcome == WT_FAILED && group->failure.code != WT_OK) {
    *status = group->failure;
  }
  return outcome;
}

// Copies a message into a member's place, with room for a checksum after it.
static bool keep(wt_group *group, int rank, const void *data, size_t size) {
  wt_member *member = &group->members[rank];
  wt_status why = {0};
  if (size + sizeof(uint64_t) > member->capacity) {
    free(member->data);
    member->capacity = size + sizeof(uint64_t) + sizeof(float); // slices differ by a value
    member->data = wt_allocate_tensor((double)member->capacity, "a message between replicas", &why);
  }
  if (!member->data) {
    member->capacity = 0;
    fail_with(group, &why);
    return false;
  }
  member->size = size;
  if (size > 0) {
    memcpy(member->data, data, size);
  }
  return true;
}

static void note_farewell(wt_group *group, int rank, const void *data) {
  farewell last;
  memcpy(&last, data, sizeof last);
  group->members[rank].left_after = fmin(last.exchanges, 0x1p53);
  if (last.why.code != WT_OK && group->failure.code == WT_OK) {
    // Every replica is about to find a step that is not finite, and all should say the same.
    const wt_code code = last.why.code == WT_NON_FINITE ? WT_NON_FINITE : WT_NETWORK;
    wt_fail(&group->failure, code, "%.*s", (int)sizeof last.why.message - 1, last.why.message);
    group->is_failure_foreign = true;
  }
}

static void receive(void *context, const wt_key *key, const void *data, size_t size, const wt_status *failure) {
  wt_group *group = context;
  if (failure) {
    fail_with(group, failure);
    return;
  }
  uint64_t checksum = 0;
  const bool has_checksum = size >= sizeof checksum;
  if (has_checksum) {
    size -= sizeof checksum;
    memcpy(&checksum, (const char *)data + size, sizeof checksum);
  }
  const bool is_farewell = strcmp(key->tensor, FAREWELL) == 0;
  if (!has_checksum || checksum != checksum_of(key, wt_hash(data, size, 0)) ||
      (is_farewell && size != sizeof(farewell))) {
    wt_group_refuse(group, key->source);
  } else if (is_farewell) {
    note_farewell(group, key->source, data);
  } else if (keep(group, key->source, data, size)) {
    group->awaited--;
  }
}

static void ask_all(wt_group *group, const char *tensor, double step, double deadline) {
  for (int rank = 0; rank < group->size; rank++) {
    const wt_key key = key_of(rank, group->rank, tensor, step);
    if (rank != group->rank) {
      wt_rendezvous_receive(group->rendezvous, &key, deadline, (wt_receiver){receive, group});
    }
  }
}

static size_t slice_start(const wt_group *group, size_t count, int rank) {
  return (size_t)((uint64_t)count * rank / group->size);
}

static size_t slice_bytes(const wt_group *group, size_t count, int rank) {
  return (slice_start(group, count, rank + 1) - slice_start(group, count, rank)) * sizeof(float);
}

// Sends each replica all of `data`, or its own slice of those floats. This replica's turn comes last, and is kept.
static void send_all(wt_group *group, const char *tensor, double step, const void *data, size_t size, bool is_sliced) {
  const size_t count = size / sizeof(float);
  const wt_member *own = &group->members[group->rank];
  uint64_t content_hash = 0;
  for (int turn = 1; turn <= group->size; turn++) {
    const int rank = (group->rank + turn) % group->size;
    const bool is_new = is_sliced || turn == 1;
    const void *piece = is_sliced ? (const float *)data + slice_start(group, count, rank) : data;
    if (is_new && !keep(group, group->rank, piece, is_sliced ? slice_bytes(group, count, rank) : size)) {
      return;
    }
    if (rank == group->rank) {
      return;
    }
    content_hash = is_new ? wt_hash(own->data, own->size, 0) : content_hash;
    const wt_key key = key_of(group->rank, rank, tensor, step);
    const uint64_t checksum = checksum_of(&key, content_hash);
    memcpy(own->data + own->size, &checksum, sizeof checksum);
    wt_status why;
    if (!wt_rendezvous_send(group->rendezvous, &key, own->data, own->size + sizeof checksum, &why)) {
      fail_with(group, &why);
    }
  }
}

// Every replica sends to every other. Once it is done, `members` holds what each sent to this one.
static wt_outcome exchange(wt_group *group, const char *tensor, const void *data, size_t size, bool is_sliced) {
  if (!group->is_exchanging && group->failure.code == WT_OK) {
    group->is_exchanging = true;
    group->awaited = group->size - 1;
    // Asking comes first: a peer then sees the request before the answer that sends it back to its long work.
    ask_all(group, tensor, group->exchanges, wt_now() + group->timeout);
    send_all(group, tensor, group->exchanges, data, size, is_sliced);
    group->is_exchanging = group->failure.code == WT_OK;
  }
  if (group->is_exchanging && group->awaited == 0) {
    group->is_exchanging = false;
    group->exchanges++;
    return WT_DONE;
  }
  if (group->failure.code != WT_OK) {
    return WT_FAILED;
  }
  for (int rank = 0; rank < group->size; rank++) {
    if (group->members[rank].left_after <= group->exchanges) {
      return WT_STOPPED;
    }
  }
  return WT_NEEDS_PEER;
}

wt_outcome wt_group_broadcast(wt_group *group, const char *tensor, const void *data, size_t size) {
  return exchange(group, tensor, data, group->rank == 0 ? size : 0, false);
}

wt_outcome wt_group_combine(wt_group *group, const char *tensor, double *values, int count, bool takes_largest) {
  const size_t size = count * sizeof(double);
  const wt_outcome outcome = exchange(group, tensor, values, size, false);
  for (int rank = 0; outcome == WT_DONE && rank < group->size; rank++) {
    if (group->members[rank].size != size) {
      return wt_group_refuse(group, rank);
    }
    const double *theirs = (const void *)group->members[rank].data;
    for (int i = 0; i < count; i++) {
      const double combined = takes_largest ? fmax(values[i], theirs[i]) : values[i] + theirs[i];
      values[i] = rank == 0 ? theirs[i] : combined;
    }
  }
  return outcome;
}

// Puts the messages of an exchange into their slices: each sender's own, or added up in this replica's.
static wt_outcome take_slices(wt_group *group, float *values, size_t count, bool adds) {
  for (int rank = 0; rank < group->size; rank++) {
    const wt_member *member = &group->members[rank];
    const int owner = adds ? group->rank : rank;
    float *slice = values + slice_start(group, count, owner);
    if (member->size != slice_bytes(group, count, owner)) {
      return wt_group_refuse(group, rank);
    }
    if (adds && rank > 0) {
      wt_sum_rows(slice, (const void *)member->data, 1, 0, (int)(member->size / sizeof(float)));
    } else {
      memcpy(slice, member->data, member->size);
    }
  }
  group->has_summed_slice = adds;
  return WT_DONE;
}

double wt_group_message_bytes(double gradient_bytes) {
  return 2 * gradient_bytes; // a whole gradient may be on its way in each direction
}

wt_outcome wt_group_sum_gradients(wt_group *group, float *values, size_t count) {
  wt_outcome outcome = WT_DONE;
  if (!group->has_summed_slice) {
    outcome = exchange(group, "gradients", values, count * sizeof(float), true);
    outcome = outcome == WT_DONE ? take_slices(group, values, count, true) : outcome;
  }
  if (outcome == WT_DONE) {
    const float *slice = values + slice_start(group, count, group->rank);
    outcome = exchange(group, "sums", slice, slice_bytes(group, count, group->rank), false);
  }
  return outcome == WT_DONE ? take_slices(group, values, count, false) : outcome;
}

wt_group *wt_group_create(wt_rendezvous *rendezvous, double timeout, wt_status *status) {
  const int size = rendezvous->size;
  wt_group *group = wt_allocate(sizeof *group + (double)size * sizeof(wt_member), "a group", status);
  if (!group) {
    return NULL;
  }
  group->rendezvous = rendezvous;
  group->rank = rendezvous->rank;
  group->size = size;
  group->timeout = timeout;
  for (int rank = 0; rank < size; rank++) {
    group->members[rank].left_after = INFINITY;
  }
  ask_all(group, FAREWELL, 0, INFINITY);
  return group;
}

void wt_group_destroy(wt_group *group) {
  if (!group) {
    return;
  }
  wt_rendezvous_cancel(group->rendezvous);
  for (int rank = 0; rank < group->size; rank++) {
    free(group->members[rank].data);
  }
  free(group);
}

wt_outcome wt_group_greet(wt_group *group, const char *greeting, wt_status *status) {
  const wt_outcome outcome = exchange(group, "greeting", greeting, strlen(greeting), false);
  for (int rank = 0; outcome == WT_DONE && rank < group->size; rank++) {
    group->members[rank].data[group->members[rank].size] = '\0';
  }
  return wt_group_explain(group, outcome, status);
}

const char *wt_group_greeting(const wt_group *group, int rank) {
  return group->members[rank].data;
}

wt_outcome wt_group_leave(wt_group *group, wt_code code, const char *reason) {
  wt_member *own = &group->members[group->rank];
  if (isinf(own->left_after)) {
    own->left_after = group->exchanges;
    farewell last = {.exchanges = group->exchanges};
    if (code != WT_OK && group->is_failure_foreign) {
      last.why = group->failure;
    } else if (code != WT_OK) {
      wt_fail(&last.why, code, "Replica %d ended the run: %s", group->rank, reason);
    }
    send_all(group, FAREWELL, 0, &last, sizeof last, false);
  }
  for (int rank = 0; code == WT_OK && group->failure.code == WT_OK && rank < group->size; rank++) {
    if (isinf(group->members[rank].left_after)) {
      return WT_NEEDS_PEER;
    }
  }
  return WT_DONE;
}
