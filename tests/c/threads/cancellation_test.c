// A cancellation's callbacks run exactly once, whichever threads register and cancel.
#include "tests/c/threads/crew.h"

enum {
  LISTENERS = 16,
  ROUNDS = 40
};

// Plain memory, so that a callback that is not ordered after its registration is a race.
typedef struct {
  int calls;
  pthread_t caller;
} listener;

typedef struct {
  wt_cancellation *cancellation;
  listener listeners[THREADS][LISTENERS];
  int cancel_after[THREADS]; // how many of its registrations
  atomic_int arrivals;
  int reason; // written before the cancel
} scene;

static scene *scene_create(void) {
  scene *shared = zeroed(sizeof *shared);
  shared->cancellation = wt_cancellation_create(&last_status);
  CHECK(shared->cancellation);
  return shared;
}

static void hear(void *context) {
  listener *heard = context;
  heard->calls++;
  heard->caller = pthread_self();
}

static void add_callback(const scene *shared, wt_cancel_callback callback, void *context) {
  wt_status status;
  CHECK(wt_cancellation_register(shared->cancellation, callback, context, &status));
}

static bool ran_once_here(const listener *heard) {
  return heard->calls == 1 && pthread_equal(heard->caller, pthread_self());
}

static void test_on_one_thread(void) {
  begin_case("callbacks run at the first cancel, or at once after it, and touch no other cancellation");
  scene *shared = scene_create();
  scene *other = scene_create();
  listener *heard = shared->listeners[0];
  add_callback(shared, hear, &heard[0]);
  add_callback(other, hear, &heard[2]);
  CHECK(!wt_cancellation_poll(shared->cancellation) && heard[0].calls == 0);

  wt_cancellation_cancel(shared->cancellation);
  CHECK(wt_cancellation_poll(shared->cancellation) && ran_once_here(&heard[0]));
  add_callback(shared, hear, &heard[1]);
  CHECK(ran_once_here(&heard[1]));
  wt_cancellation_cancel(shared->cancellation);
  CHECK(heard[0].calls == 1 && heard[1].calls == 1 && !wt_cancellation_poll(other->cancellation));

  wt_cancellation_destroy(shared->cancellation);
  wt_cancellation_destroy(other->cancellation);
  CHECK(heard[2].calls == 0);
}

static void cancel_and_register(void *context) {
  scene *shared = context;
  CHECK(wt_cancellation_poll(shared->cancellation));
  wt_cancellation_cancel(shared->cancellation);
  add_callback(shared, hear, &shared->listeners[0][0]);
}

static void test_callback_that_calls_back(void) {
  begin_case("a callback may cancel and register");
  scene *shared = scene_create();
  add_callback(shared, cancel_and_register, shared);
  add_callback(shared, hear, &shared->listeners[0][1]);
  wt_cancellation_cancel(shared->cancellation);
  CHECK(ran_once_here(&shared->listeners[0][0]) && ran_once_here(&shared->listeners[0][1]));
  wt_cancellation_destroy(shared->cancellation);
}

static void cancel_or_poll(void *context, int thread) {
  scene *shared = context;
  if (thread == 1) {
    shared->reason = 42;
    wt_cancellation_cancel(shared->cancellation);
    CHECK(ran_once_here(&shared->listeners[0][0]));
  }
  while (!wt_cancellation_poll(shared->cancellation)) {
    sched_yield();
  }
  CHECK(shared->reason == 42);
}

static void test_cancel_from_another_thread(void) {
  begin_case("callbacks run on the cancelling thread, and polls see what it wrote before");
  scene *shared = scene_create();
  add_callback(shared, hear, &shared->listeners[0][0]);
  run_on_every_thread(cancel_or_poll, shared);
  wt_cancellation_destroy(shared->cancellation);
}

static void register_and_cancel(void *context, int thread) {
  scene *shared = context;
  meet(&shared->arrivals);
  for (int i = 0; i < LISTENERS; i++) {
    listener *heard = &shared->listeners[thread][i];
    const bool is_late = wt_cancellation_poll(shared->cancellation);
    add_callback(shared, hear, heard);
    CHECK(!is_late || ran_once_here(heard));
    if (i == shared->cancel_after[thread]) {
      wt_cancellation_cancel(shared->cancellation);
    }
    sched_yield();
  }
}

static void check_racing(int round) {
  begin_case("every thread registers and cancels, round %d", round);
  scene *shared = scene_create();
  for (int thread = 0; thread < THREADS; thread++) {
    shared->cancel_after[thread] = random_below(LISTENERS);
  }
  run_on_every_thread(register_and_cancel, shared);
  for (int i = 0; i < THREADS * LISTENERS; i++) {
    CHECK(shared->listeners[i / LISTENERS][i % LISTENERS].calls == 1);
  }
  wt_cancellation_destroy(shared->cancellation);
}

int main(void) {
  test_on_one_thread();
  test_callback_that_calls_back();
  test_cancel_from_another_thread();
  for (int round = 0; round < ROUNDS; round++) {
    check_racing(round);
  }
}
