// Arithmetic on sizes and ranges.
#pragma once

#include <stdbool.h>

typedef struct {
  int first;
  int count;
} wt_range;

typedef struct {
  wt_range rows;
  wt_range columns;
} wt_area;

// Whether 0 <= value < limit.
static inline bool wt_is_below(int value, int limit) {
  return (unsigned)value < (unsigned)limit;
}

static inline bool wt_range_has(wt_range range, int value) {
  return wt_is_below(value - range.first, range.count);
}

static inline int wt_min(int a, int b) {
  return a < b ? a : b;
}

static inline int wt_max(int a, int b) {
  return a > b ? a : b;
}

static inline int wt_clamp(int value, int lowest, int highest) {
  return wt_min(wt_max(value, lowest), highest);
}

static inline int wt_divide_up(int value, int divisor) {
  return value / divisor + (value % divisor > 0);
}

static inline int wt_round_up(int value, int multiple) {
  return wt_divide_up(value, multiple) * multiple;
}

// Piece number `index` of `total` items cut into pieces of `size`.
static inline wt_range wt_piece(int index, int size, int total) {
  return (wt_range){index * size, wt_min(size, total - index * size)};
}
