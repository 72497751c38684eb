#include "tests/c/support/check.h"

#include "base/random.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MOST_BUFFERS = 1 << 14
};

wt_status last_status;

static char case_name[256];
static char part_name[256];
static uint64_t seed;
static uint64_t draws;
static void *buffers[MOST_BUFFERS];
static int buffer_count;

double test_clock;

double wt_now(void) {
  return test_clock;
}

static void print_case(void) {
  fprintf(stderr, "  case: %s (seed %" PRIu64 ")\n  part: %s\n  last status: %s\n", case_name, seed, part_name,
          last_status.message);
}

// In wasm, recording a stack for every allocation takes most of a test's time. Raise this to trace a leak.
const char *__asan_default_options(void) { // NOLINT(bugprone-reserved-identifier)
  return "malloc_context_size=0";
}

// AddressSanitizer calls this before it reports.
void __asan_on_error(void) { // NOLINT(bugprone-reserved-identifier)
  print_case();
}

void fail_check(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
  print_case();
  _Exit(1);
}

bool failed_with(wt_code code, const char *words) {
  if (last_status.code != code || !strstr(last_status.message, words)) {
    return false;
  }
  last_status = (wt_status){0};
  return true;
}

void begin_case(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(case_name, sizeof case_name, format, arguments);
  va_end(arguments);
  part_name[0] = '\0';
  last_status = (wt_status){0};
  seed = wt_hash(case_name, strlen(case_name), 0);
  draws = 0;
  while (buffer_count > 0) {
    free(buffers[--buffer_count]);
  }
}

void begin_part(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(part_name, sizeof part_name, format, arguments);
  va_end(arguments);
}

double random_between(double low, double high) {
  return low + (high - low) * (double)(wt_random(seed, draws++) >> 11) * 0x1p-53;
}

int random_below(int limit) {
  return (int)random_between(0, limit);
}

void *zeroed(size_t bytes) {
  CHECK(buffer_count < MOST_BUFFERS);
  void *buffer = calloc(bytes, 1);
  CHECK(buffer);
  buffers[buffer_count++] = buffer;
  return buffer;
}

void *copy_of(const void *data, size_t bytes) {
  return memcpy(zeroed(bytes), data, bytes);
}

float *random_floats(int count, double low, double high) {
  float *values = zeroed(count * sizeof(float));
  for (int i = 0; i < count; i++) {
    values[i] = (float)random_between(low, high);
  }
  return values;
}

uint8_t *patterned_bytes(int count) {
  uint8_t *bytes = zeroed(count);
  for (int i = 0; i < count; i++) {
    bytes[i] = ((uint32_t)i * 2654435761U) >> 24;
  }
  return bytes;
}

float *poisoned_floats(int count) {
  return memset(zeroed(count * sizeof(float)), 0xFF, count * sizeof(float));
}

bool is_close(double actual, double expected, double tolerance) {
  if (isfinite(actual) && fabs(actual - expected) <= tolerance) {
    return true;
  }
  fprintf(stderr, "%.9g is not within %.3g of %.9g\n", actual, tolerance, expected);
  return false;
}

bool all_close(const float *actual, const double *expected, int count, double share) {
  double largest = 0;
  for (int i = 0; i < count; i++) {
    largest = fmax(largest, fabs(expected[i]));
  }
  for (int i = 0; i < count; i++) {
    if (!isfinite(expected[i]) || !is_close(actual[i], expected[i], share * largest)) {
      fprintf(stderr, "at element %d of %d\n", i, count);
      return false;
    }
  }
  return true;
}

bool same_bits(const void *a, const void *b, size_t bytes) {
  return memcmp(a, b, bytes) == 0;
}
