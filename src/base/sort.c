#include "base/sort.h"

#include "base/integers.h"

void wt_sort(int *items, int count, wt_comes_after comes_after, const void *context) {
  for (int gap = count; gap > 1;) {
    gap = wt_max(1, gap / 11 * 5);
    for (int i = gap; i < count; i++) {
      const int item = items[i];
      int place = i;
      for (; place >= gap && comes_after(context, items[place - gap], item); place -= gap) {
        items[place] = items[place - gap];
      }
      items[place] = item;
    }
  }
}
