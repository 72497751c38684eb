// What every C test needs: checks, seeded numbers, buffers and a clock that stands still.
#pragma once

#include "wasmtrain.h"

#include <math.h>

// On failure, prints the place, the case, its seed and the last status, and ends the program.
#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))
_Noreturn void fail_check(const char *condition, const char *file, int line);

// What `wt_now` gives. While it is 0, the first of these deadlines pauses after every tile.
extern double test_clock;
static const double AT_ONCE = 0;
static const double NEVER = INFINITY;

// For the main thread's calls.
extern wt_status last_status;
// Whether the last status has this code and these words. Clears it.
bool failed_with(wt_code code, const char *words);

// Names the case, seeds the random numbers from that name, and frees the buffers of the case before.
__attribute__((format(printf, 1, 2))) void begin_case(const char *format, ...);
// Says where in the case a failure is.
__attribute__((format(printf, 1, 2))) void begin_part(const char *format, ...);

double random_between(double low, double high);
int random_below(int limit);

// Buffers are of the exact size, so that AddressSanitizer guards both ends. They last until the next case.
void *zeroed(size_t bytes);
void *copy_of(const void *data, size_t bytes);
float *random_floats(int count, double low, double high);
// Bytes that another language can make too: byte i is the top byte of the 32-bit product i * 2654435761.
uint8_t *patterned_bytes(int count);
// All NaN, so that a value left unwritten shows.
float *poisoned_floats(int count);

// These print what differs. NaN is close to nothing.
bool is_close(double actual, double expected, double tolerance);
// The tolerance is a share of the largest expected value.
bool all_close(const float *actual, const double *expected, int count, double share);
bool same_bits(const void *a, const void *b, size_t bytes);
