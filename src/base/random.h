// Counter-based random numbers. A number is a pure function of where it is used, so there is no state to save, and
// neither threads nor cancels can change it.
#pragma once

#include <stdint.h>

// What a key is for, so that two uses of one seed never share numbers.
typedef enum {
  WT_STREAM_WEIGHTS = 1,
  WT_STREAM_OPS,
  WT_STREAM_SHUFFLE,
  WT_STREAM_HOLD_OUT,
  WT_STREAM_AUGMENT,
  WT_STREAM_SAMPLING,
  WT_STREAM_DITHER,
} wt_stream;

// Derives 64 random bits, which also serve as a key for further numbers.
uint64_t wt_random(uint64_t key, uint64_t counter);
// In [0, 1).
float wt_random_uniform(uint64_t key, uint64_t counter);
float wt_random_normal(uint64_t key, uint64_t counter);
// Fisher-Yates over `count` groups of `group` items; a group stays together.
void wt_random_shuffle(int *items, int count, int group, uint64_t key);
