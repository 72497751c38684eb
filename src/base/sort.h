#pragma once

#include <stdbool.h>

typedef bool (*wt_comes_after)(const void *context, int first, int second);

// Shell sort: it needs no memory, and its result is the same in every build.
void wt_sort(int *items, int count, wt_comes_after comes_after, const void *context);
