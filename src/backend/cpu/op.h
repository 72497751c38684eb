// An op on the CPU: phases of tiles for its forward and its backward pass, and the memory that they need.
//
// Tile bounds may depend on shapes and settings, and on nothing else, but for those of a matrix product, whose bits do
// not depend on them. Tiles of one phase write disjoint memory, and
// every output and gradient is overwritten, never added to. Together that gives the same bits on any number of threads.
#pragma once

#include "backend/backend.h"
#include "ops/families.h"

enum {
  WT_MAX_PHASES = 6,
  WT_TILE_PRODUCTS = 24 << 20, // a tile of multiply-adds, about a millisecond of them
};

typedef struct {
  wt_shape shape;
  wt_dtype dtype;
  void *data;
} wt_cpu_tensor;

// A call with addresses for its tensors. A gradient that is not to be computed is NULL, and so is a tensor that `reads`
// leaves out. While the call is being scheduled, all are.
typedef struct {
  const wt_call *node;
  const wt_op_schedule *schedule;
  const wt_batch_context *context;
  bool is_alone; // on one thread
  int round;
  int phase;
  void *saved;
  void *work;
  float *cache;
  const float *d_out;
  float *d_in[WT_MAX_INPUTS];
  wt_cpu_tensor out;
  wt_cpu_tensor in[WT_MAX_INPUTS];
} wt_cpu_call;

// A pass is an array of WT_MAX_PHASES of these, with the unused ones zeroed. A phase may have no tiles.
typedef struct {
  int (*count)(const wt_cpu_call *call);
  void (*run)(const wt_cpu_call *call, int tile, float *scratch);
  // If present, and the phase had tiles, these are combined with the other replicas' before the next phase.
  wt_partials (*partials)(const wt_cpu_call *call);
} wt_phase;

// A family of ops. One that `runs_once` is recomputed by the last phase of its forward pass alone.
typedef struct {
  const wt_rules *rules;
  unsigned in_place; // what the schedule starts with
  unsigned gradient_in_place;
  void (*schedule)(const wt_cpu_call *call, wt_op_schedule *needs); // NULL if it needs no memory and no plan
  wt_phase forward[WT_MAX_PHASES];
  wt_phase backward[WT_MAX_PHASES];
} wt_cpu_op;

// NULL if the table lacks the family.
const wt_cpu_op *wt_cpu_op_find(const wt_rules *rules);

// NULL for an input that the call does not have.
static inline const float *wt_in(const wt_cpu_call *call, int input) {
  return call->in[input].data;
}

static inline bool wt_is_replicated(const wt_cpu_call *call) {
  return call->context->combine != NULL;
}

// out[i] += factor * weights[first + i], for weights of any type.
void wt_add_weights(float *out, const wt_cpu_tensor *weights, int first, float factor, int count);

// ---------------------------------------------------------------------------------------------------------------------
// Common tilings

// Counts for a phase: one tile, or the element tiles of the output.
int wt_one_tile(const wt_cpu_call *call);
int wt_output_tiles(const wt_cpu_call *call);

// A tensor as one run of values.
static inline int wt_element_tiles(const wt_shape *shape) {
  return wt_divide_up(wt_elements(shape), WT_TILE_ELEMENTS);
}

static inline wt_range wt_element_tile(const wt_shape *shape, int tile) {
  return wt_piece(tile, WT_TILE_ELEMENTS, wt_elements(shape));
}

// A tensor as rows along its last axis.
static inline int wt_rows_per_tile(const wt_shape *shape) {
  return wt_max(1, WT_TILE_ELEMENTS / wt_width(shape));
}

static inline int wt_row_tiles(const wt_shape *shape) {
  return wt_divide_up(wt_rows(shape), wt_rows_per_tile(shape));
}

static inline wt_range wt_row_tile(const wt_shape *shape, int tile) {
  return wt_piece(tile, wt_rows_per_tile(shape), wt_rows(shape));
}

// Tiles of whole image rows, numbered through the batch. `cost` is the work for one value of the image.
int wt_image_row_tiles(const wt_shape *image, int cost);
wt_range wt_image_row_tile(const wt_shape *image, int cost, int tile);
