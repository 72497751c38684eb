// Threads for tests. Their own counters are relaxed, so that ThreadSanitizer sees only the ordering that the core
// gives.
#pragma once

#include "tests/c/support/check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
  THREADS = 4
};

typedef void (*crew_work)(void *context, int thread);

typedef struct {
  pthread_t handle;
  crew_work work;
  void *context;
  int thread;
} crew_member;

// Numbered from 1, since the test's own thread is 0.
typedef struct {
  crew_member members[THREADS];
} crew;

// Returns the count before.
static inline int count_up(atomic_int *counter) {
  return atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static inline void wait_for_count(atomic_int *counter, int count) {
  while (atomic_load_explicit(counter, memory_order_relaxed) < count) {
    sched_yield();
  }
}

// Returns once every thread has come here.
static inline void meet(atomic_int *arrivals) {
  count_up(arrivals);
  wait_for_count(arrivals, THREADS);
}

static inline void *run_member(void *context) {
  const crew_member *member = context;
  member->work(member->context, member->thread);
  return NULL;
}

static inline void crew_start(crew *team, crew_work work, void *context) {
  for (int thread = 1; thread < THREADS; thread++) {
    crew_member *member = &team->members[thread];
    *member = (crew_member){.work = work, .context = context, .thread = thread};
    CHECK(pthread_create(&member->handle, NULL, run_member, member) == 0);
  }
}

static inline void crew_join(crew *team) {
  for (int thread = 1; thread < THREADS; thread++) {
    CHECK(pthread_join(team->members[thread].handle, NULL) == 0);
  }
}

static inline void run_on_every_thread(crew_work work, void *context) {
  crew team;
  crew_start(&team, work, context);
  work(context, 0);
  crew_join(&team);
}
