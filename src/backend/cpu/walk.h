// Visiting up to three strided tensors together, one run along the innermost axis at a time.
#pragma once

#include "backend/cpu/op.h"

enum {
  WT_WALK_AXES = WT_MAX_RANK + 1,
  WT_WALK_TENSORS = 3
};

// Axis 0 is the batch.
typedef struct {
  int rank;
  int dims[WT_WALK_AXES];
  int strides[WT_WALK_TENSORS][WT_WALK_AXES];
} wt_walk;

_Static_assert(sizeof(wt_walk) <= sizeof((wt_op_schedule){0}).plan, "a schedule has no room for a walk");

typedef struct {
  int offsets[WT_WALK_TENSORS];
  int steps[WT_WALK_TENSORS];
  int count;
  int followers; // the runs after it that each lie one step on along the next axis, and are found without dividing
} wt_run;

// A walk over every element of a shape, in which tensor 0 is of that shape.
wt_walk wt_walk_over(const wt_shape *shape);
// Sets a tensor's strides from its shape, with 0 wherever it is broadcast. Samples' axes line up at the end.
void wt_walk_place(wt_walk *walk, int tensor, const wt_shape *shape);
// Drops axes of size 1 and joins neighbours that every tensor holds in order, so that runs are as long as they can be.
void wt_walk_simplify(wt_walk *walk);

int wt_walk_tiles(const wt_walk *walk);
// The elements of one tile, which `wt_walk_next` uses up.
wt_range wt_walk_tile(const wt_walk *walk, int tile);
// `run` starts zeroed, and then holds the run before.
bool wt_walk_next(const wt_walk *walk, wt_range *left, wt_run *run);
