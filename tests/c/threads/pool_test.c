// The pool and the executor: each tile runs exactly once, however a job is paused or cancelled.
#include "runtime/executor.h"
#include "tests/c/threads/crew.h"

enum {
  MOST_TILES = 64
};

static wt_pool *pool;

// Tiles write to plain memory, so any that is not ordered against the caller is a race.
typedef struct {
  wt_job job;
  int runs[MOST_TILES];
  float *scratch[MOST_TILES];
  atomic_int arrivals;
  wt_cancellation *cancellation;
} ledger;

static void serve(void *context, int thread) {
  wt_pool_serve(context, thread);
}

static void note_tile(void *context, int tile, float *scratch) {
  ledger *book = context;
  book->runs[tile]++;
  book->scratch[tile] = scratch;
  scratch[0] = scratch[WT_SCRATCH_FLOATS - 1] = (float)tile;
}

static void note_tile_and_yield(void *context, int tile, float *scratch) {
  note_tile(context, tile, scratch);
  sched_yield();
}

// No thread gets past its first tile until every thread has one.
static void note_tile_together(void *context, int tile, float *scratch) {
  note_tile(context, tile, scratch);
  meet(&((ledger *)context)->arrivals);
}

static ledger *ledger_of(void (*run)(void *, int, float *), int tiles) {
  ledger *book = zeroed(sizeof *book);
  book->job = (wt_job){run, book, tiles, 0};
  return book;
}

static bool has_run_up_to(const ledger *book, int end) {
  bool exact = book->job.next == end;
  for (int tile = 0; tile < MOST_TILES; tile++) {
    exact &= book->runs[tile] == (tile < end);
  }
  return exact;
}

static void test_every_thread_works(const wt_executor *executor) {
  for (int round = 0; round < 20; round++) {
    begin_case("every thread takes a tile, with scratch of its own, round %d", round);
    ledger *book = ledger_of(note_tile_together, THREADS);
    CHECK(wt_executor_run(executor, &book->job, NEVER) == WT_DONE && has_run_up_to(book, THREADS));
    for (int tile = 0; tile < THREADS; tile++) {
      CHECK(book->scratch[tile][0] == tile && book->scratch[tile][WT_SCRATCH_FLOATS - 1] == tile);
    }
  }
}

static void test_each_tile_runs_once(const wt_executor *executor) {
  for (int round = 0; round < 4 * MOST_TILES; round++) {
    begin_case("each tile runs once, round %d", round);
    const int tiles = round / 4;
    ledger *book = ledger_of(round % 2 ? note_tile : note_tile_and_yield, tiles);
    CHECK(wt_executor_run(executor, &book->job, NEVER) == WT_DONE && has_run_up_to(book, tiles));
  }
}

static void test_pausing(const wt_executor *executor) {
  for (int round = 0; round < 10; round++) {
    begin_case("a paused job has moved on and left no gap, round %d", round);
    ledger *book = ledger_of(note_tile_and_yield, MOST_TILES);
    while (book->job.next < MOST_TILES) {
      const int before = book->job.next;
      const wt_outcome outcome = wt_executor_run(executor, &book->job, AT_ONCE);
      CHECK(book->job.next > before && has_run_up_to(book, book->job.next));
      CHECK(outcome == WT_PAUSED || book->job.next == MOST_TILES);
    }
  }
}

// Every thread is inside a tile when the cancel comes.
static void note_tile_until_cancelled(void *context, int tile, float *scratch) {
  ledger *book = context;
  note_tile(book, tile, scratch);
  count_up(&book->arrivals);
  while (!wt_cancellation_poll(book->cancellation)) {
    sched_yield();
  }
}

static void *cancel_from_outside(void *context) {
  ledger *book = context;
  wait_for_count(&book->arrivals, THREADS);
  wt_cancellation_cancel(book->cancellation);
  return NULL;
}

static void test_cancel_lands_inside_a_job(const wt_executor *next_call) {
  begin_case("after a cancel no thread starts another tile, and another call can go on");
  ledger *book = ledger_of(note_tile_until_cancelled, MOST_TILES);
  book->cancellation = wt_cancellation_create(&last_status);
  wt_executor *executor = wt_executor_create(pool, wt_cancellation_poll, book->cancellation, &last_status);
  pthread_t outsider;
  CHECK(pthread_create(&outsider, NULL, cancel_from_outside, book) == 0);
  CHECK(wt_executor_run(executor, &book->job, NEVER) == WT_CANCELLED && has_run_up_to(book, THREADS));
  CHECK(wt_executor_run(executor, &book->job, NEVER) == WT_CANCELLED && has_run_up_to(book, THREADS));
  CHECK(pthread_join(outsider, NULL) == 0);

  book->job.count = MOST_TILES / 2;
  CHECK(wt_executor_run(next_call, &book->job, NEVER) == WT_DONE && has_run_up_to(book, MOST_TILES / 2));
  book->job.count = MOST_TILES;
  const wt_executor uncancellable = wt_executor_uncancellable(executor);
  CHECK(wt_executor_run(&uncancellable, &book->job, NEVER) == WT_DONE);
  CHECK(has_run_up_to(book, MOST_TILES));
  wt_executor_destroy(executor);
  wt_cancellation_destroy(book->cancellation);
}

static void test_threads_that_never_come(const wt_executor *executor) {
  begin_case("the caller does not wait for threads that have not started");
  ledger *book = ledger_of(note_tile, MOST_TILES);
  CHECK(wt_executor_run(executor, &book->job, NEVER) == WT_DONE && has_run_up_to(book, MOST_TILES));
}

static void test_stopping_while_threads_start(void) {
  for (int round = 0; round < 20; round++) {
    begin_case("a stop reaches threads that are still starting, round %d", round);
    wt_pool *brief = wt_pool_create(THREADS, &last_status);
    crew team;
    crew_start(&team, serve, brief);
    wt_pool_stop(brief);
    crew_join(&team);
    wt_pool_destroy(brief);
  }
}

int main(void) {
  CHECK(!wt_pool_create(0, &last_status) && failed_with(WT_INVALID_ARGUMENT, "at least 1 thread"));
  pool = wt_pool_create(THREADS, &last_status);
  wt_executor *executor = wt_executor_create(pool, NULL, NULL, &last_status);
  test_threads_that_never_come(executor);

  crew team;
  crew_start(&team, serve, pool);
  test_every_thread_works(executor);
  test_each_tile_runs_once(executor);
  test_pausing(executor);
  test_cancel_lands_inside_a_job(executor);
  wt_pool_stop(pool);
  crew_join(&team);
  wt_executor_destroy(executor);
  wt_pool_destroy(pool);

  test_stopping_while_threads_start();
}
