// The arena's index of taken bytes, against a plain search.
#include "graph/occupancy.h"
#include "tests/c/support/check.h"

typedef struct {
  int first;
  int last;
  double bytes;
  double offset;
} buffer;

static bool is_free(const buffer *placed, int count, buffer wanted) {
  for (const buffer *other = placed; other < placed + count; other++) {
    if (other->first <= wanted.last && wanted.first <= other->last && other->offset < wanted.offset + wanted.bytes &&
        wanted.offset < other->offset + other->bytes) {
      return false;
    }
  }
  return true;
}

static bool has_lower_room(const buffer *placed, int count, buffer wanted) {
  const double found = wanted.offset;
  for (int i = -1; i < count; i++) {
    wanted.offset = i < 0 ? 0 : placed[i].offset + placed[i].bytes;
    if (wanted.offset < found && is_free(placed, count, wanted)) {
      return true;
    }
  }
  return false;
}

static void check(wt_occupancy *arena, int times, int count, bool must_be_lowest) {
  begin_case("%d buffers over %d times", count, times);
  CHECK(wt_occupancy_reset(arena, times, &last_status));
  buffer *placed = zeroed(count * sizeof(buffer));
  for (int i = 0; i < count; i++) {
    buffer next = {.first = random_below(times), .bytes = 1 + random_below(9)};
    next.last = next.first + random_below(times - next.first);
    next.offset = wt_occupancy_take(arena, next.first, next.last, next.bytes, &last_status);
    CHECK(next.offset >= 0 && is_free(placed, i, next));
    CHECK(!must_be_lowest || !has_lower_room(placed, i, next));
    placed[i] = next;
  }
}

int main(void) {
  wt_occupancy arena = {0};
  for (int times = 1; times <= 70; times++) {
    check(&arena, times, 32, true);
  }
  // So many that lists give up gaps.
  check(&arena, 500, 3000, false);
  wt_occupancy_free(&arena);
}
