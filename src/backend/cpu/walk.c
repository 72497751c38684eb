#include "backend/cpu/walk.h"

wt_walk wt_walk_over(const wt_shape *shape) {
  wt_walk walk = {.rank = shape->rank + 1, .dims = {wt_batch(shape)}};
  for (int i = 0; i < shape->rank; i++) {
    walk.dims[i + 1] = shape->dims[i];
  }
  wt_walk_place(&walk, 0, shape);
  return walk;
}

void wt_walk_place(wt_walk *walk, int tensor, const wt_shape *shape) {
  int stride = 1;
  for (int axis = walk->rank - 1, own = shape->rank - 1; axis > 0; axis--, own--) {
    const int size = own >= 0 ? shape->dims[own] : 1;
    walk->strides[tensor][axis] = size > 1 ? stride : 0;
    stride *= size;
  }
  walk->strides[tensor][0] = shape->batch > 1 ? stride : 0;
}

static bool continues(const wt_walk *walk, int outer, int inner) {
  for (int t = 0; t < WT_WALK_TENSORS; t++) {
    if (walk->strides[t][outer] != walk->strides[t][inner] * walk->dims[inner]) {
      return false;
    }
  }
  return true;
}

void wt_walk_simplify(wt_walk *walk) {
  int kept = 0;
  for (int axis = 0; axis < walk->rank; axis++) {
    if (walk->dims[axis] == 1) {
      continue;
    }
    if (kept > 0 && continues(walk, kept - 1, axis)) {
      walk->dims[kept - 1] *= walk->dims[axis];
    } else {
      walk->dims[kept++] = walk->dims[axis];
    }
    for (int t = 0; t < WT_WALK_TENSORS; t++) {
      walk->strides[t][kept - 1] = walk->strides[t][axis];
    }
  }
  walk->rank = wt_max(kept, 1);
}

static int elements(const wt_walk *walk) {
  int product = 1;
  for (int axis = 0; axis < walk->rank; axis++) {
    product *= walk->dims[axis];
  }
  return product;
}

int wt_walk_tiles(const wt_walk *walk) {
  return wt_divide_up(elements(walk), WT_TILE_ELEMENTS);
}

wt_range wt_walk_tile(const wt_walk *walk, int tile) {
  return wt_piece(tile, WT_TILE_ELEMENTS, elements(walk));
}

static wt_run run_from(const wt_walk *walk, int index) {
  const int last = walk->rank - 1;
  wt_run run = {.count = walk->dims[last] - index % walk->dims[last]};
  for (int axis = last; axis >= 0; axis--) {
    const int position = index % walk->dims[axis];
    index /= walk->dims[axis];
    for (int t = 0; t < WT_WALK_TENSORS; t++) {
      run.offsets[t] += position * walk->strides[t][axis];
      run.steps[t] = walk->strides[t][last];
    }
    if (axis == last - 1 && run.count == walk->dims[last]) {
      run.followers = walk->dims[axis] - 1 - position;
    }
  }
  return run;
}

bool wt_walk_next(const wt_walk *walk, wt_range *left, wt_run *run) {
  if (left->count == 0) {
    return false;
  }
  if (run->followers > 0) {
    run->followers--;
    for (int t = 0; t < WT_WALK_TENSORS; t++) {
      run->offsets[t] += walk->strides[t][walk->rank - 2];
    }
  } else {
    *run = run_from(walk, left->first);
  }
  run->count = wt_min(run->count, left->count);
  left->first += run->count;
  left->count -= run->count;
  return true;
}
