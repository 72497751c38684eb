// What an op is: a shape rule, and phases of tiles for its forward and its backward pass.
//
// Tile bounds may depend on shapes and attributes, and on nothing else. Tiles of one phase write disjoint memory, and
// every output and gradient is overwritten, never added to. Together that gives the same bits on any number of threads.
#pragma once

#include "base/status.h"
#include "ops/absorbed.h"

enum {
  WT_MAX_PHASES = 6,
  WT_MAX_ATTRIBUTE_VALUES = 6,
  WT_TILE_ELEMENTS = 32 * 1024, // a tile of an op that is bound by memory
  WT_TILE_PRODUCTS = 24 << 20,  // a tile of multiply-adds, about a millisecond of them
};

typedef struct {
  char name[24];
  int count;
  double values[WT_MAX_ATTRIBUTE_VALUES];
} wt_attribute;

typedef struct {
  wt_shape shape;
  wt_dtype dtype;
  bool is_trainable; // a parameter that training may change
  int fan_in;        // set by `wt_expect_weight`
  void *data;
} wt_tensor;

// What an op has found in its replica's share of a batch, and needs to know of the whole: sums, or else maxima.
typedef struct {
  double *values;
  int count;
  bool takes_largest;
} wt_partials;

// Where a batch stands in the life of its model, which is all that random numbers depend on, and in a text being
// decoded.
typedef struct {
  uint64_t key;         // from the seed and the count of updates
  int first_place;      // of the batch's first sample, among all the samples of the update
  int position;         // how many tokens a decoder has run before these
  float *const *caches; // while decoding, by the op's id: what it kept of those tokens
  int length;           // of the whole batch's longest sequence, if these samples are only a part of it

  // Only for a replica's share of a batch
  wt_outcome (*combine)(void *combiner, wt_partials partials);
  void *combiner;
} wt_batch_context;

// An input whose values pick rows or classes, so that samples can be checked before they are used.
typedef struct {
  int input;
  int limit; // 0 if the op has no such input
  bool are_labels;
  bool may_be_negative; // a negative one is left out
} wt_index_rule;

// What plans and decoders, which run a sequence in pieces, must know of an op for which a token's place matters.
typedef struct {
  int cached_width; // the floats that it keeps for each token
  int longest;      // the most tokens that it takes, or 0 for any number
  bool needs_whole; // it cannot run in pieces
} wt_sequence_rule;

typedef struct wt_op wt_op;
typedef struct wt_phase wt_phase;

// One use of an op, on shapes that are known.
typedef struct {
  const wt_op *op;
  const char *name;
  int id;
  const wt_attribute *attributes;
  int attribute_count;
  bool training;
  int input_count;
  wt_tensor in[WT_MAX_INPUTS];
  bool wants_gradient[WT_MAX_INPUTS];
  wt_absorbed fusion;

  // Set by the shape rule.
  wt_tensor out;
  const wt_phase *forward; // the op's own, unless it has several methods to choose from
  const wt_phase *backward;
  const wt_phase *repeat;    // gives the output again from `saved`, for an op whose forward pass must not run twice
  double products;           // multiply-adds of the forward pass by the direct algorithm, if it is made of them
  double saved_bytes;        // kept from the forward pass for the backward
  double forward_work_bytes; // shared by the phases of one pass
  double backward_work_bytes;
  int forward_rounds; // how often the phases of a pass run in turn, if more than once
  int backward_rounds;
  bool is_view;                  // the output is the first input's memory, and neither pass runs
  bool mixes_samples;            // a sample's output depends on the rest of its batch, which must not be split
  unsigned in_place;             // inputs that the output may overwrite; `true` stands for the first
  unsigned gradient_in_place;    // inputs whose gradient may overwrite the output's
  unsigned passes_gradient;      // inputs whose gradient is the output's own, with nothing to compute
  unsigned reads[WT_MAX_INPUTS]; // for each input, what computing its gradient reads: WT_INPUT(i) and WT_OUTPUT
  unsigned absorbs;              // the neighbours whose work it can take over
  wt_index_rule indices;
  wt_sequence_rule sequence;
  _Alignas(8) unsigned char plan[288]; // whatever else the op works out from shapes

  // Set before a pass runs. A gradient that is not to be computed is NULL, and so is a tensor that `reads` leaves out.
  const wt_batch_context *context;
  int round;
  int phase;
  void *saved;
  void *work;
  const float *d_out;
  float *d_in[WT_MAX_INPUTS];
} wt_call;

#define WT_INPUT(index) (1U << (index))
#define WT_OUTPUT (1U << WT_MAX_INPUTS)

// A pass is an array of WT_MAX_PHASES of these, with the unused ones zeroed. A phase may have no tiles.
struct wt_phase {
  int (*count)(const wt_call *call);
  void (*run)(const wt_call *call, int tile, float *scratch);
  // If present, and the phase had tiles, these are combined with the other replicas' before the next phase.
  wt_partials (*partials)(const wt_call *call);
};

// What the ops of one family have in common.
typedef struct {
  int min_inputs;
  int max_inputs;
  unsigned differentiable; // the inputs that gradients flow back to
  unsigned int_inputs;     // may be int32; all others are float32
  unsigned bfloat16_inputs;
  unsigned weight_inputs; // may have unknown dimensions, for the shape rule to settle
  bool (*shape)(wt_call *call, wt_status *status);
  wt_phase forward[WT_MAX_PHASES];
  wt_phase backward[WT_MAX_PHASES];
} wt_rules;

struct wt_op {
  const char *name;
  const wt_rules *rules;
  int variant;
};

extern const wt_op WT_OPS[];
extern const int WT_OP_COUNT;

const wt_op *wt_op_find(const char *name);
// Checks the inputs' number and types, then applies the op's own rule.
bool wt_op_infer(wt_call *call, wt_status *status);
bool wt_wants_any_gradient(const wt_call *call);

// ---------------------------------------------------------------------------------------------------------------------
// For shape rules. The `wt_expect` and `wt_read` functions fail with a message that names the layer.

__attribute__((format(printf, 3, 4))) bool wt_reject(const wt_call *call, wt_status *status, const char *format, ...);

const wt_attribute *wt_attribute_find(const wt_call *call, const char *name);
double wt_attribute_or(const wt_call *call, const char *name, double fallback);
// Reads exactly `count` integers of at least `lowest`. An absent attribute leaves `values` as they are.
bool wt_read_integers(const wt_call *call, const char *name, int *values, int count, int lowest, wt_status *status);
// Turns an axis of one sample, which may count from the end, into an index.
bool wt_read_axis(const wt_call *call, double axis, int *index, wt_status *status);

bool wt_expect_rank(const wt_call *call, int input, int lowest, int highest, wt_status *status);
// Settles a weight's unknown dimensions, and checks the rest. `expected` may itself leave some to the weight.
bool wt_expect_weight(wt_call *call, int input, wt_shape expected, int fan_in, wt_status *status);

// ---------------------------------------------------------------------------------------------------------------------
// For tiles

static inline const float *wt_in(const wt_call *call, int input) {
  return input < call->input_count ? call->in[input].data : NULL;
}

static inline bool wt_is_replicated(const wt_call *call) {
  return call->context->combine != NULL;
}

// out[i] += factor * weights[first + i], for float32 or bfloat16 weights.
void wt_add_weights(float *out, const wt_tensor *weights, int first, float factor, int count);

// The key of one sample's random numbers in this op.
uint64_t wt_sample_key(const wt_call *call, int sample);
// Counts for a phase: one tile, or the element tiles of the output.
int wt_one_tile(const wt_call *call);
int wt_output_tiles(const wt_call *call);

// ---------------------------------------------------------------------------------------------------------------------
// Shapes

typedef struct {
  char text[96];
} wt_shape_text;

wt_shape_text wt_shape_describe(const wt_shape *shape);
// As a double, for shapes that are not yet known to be of a sane size.
double wt_shape_volume(const wt_shape *shape);
bool wt_shape_check(const wt_shape *shape, const char *name, wt_status *status);
bool wt_shape_equal(const wt_shape *a, const wt_shape *b);
// The product of the dimensions from `first` up to `end`.
int wt_shape_span(const wt_shape *shape, int first, int end);

static inline int wt_batch(const wt_shape *shape) {
  return wt_max(shape->batch, 1);
}

static inline int wt_sample_size(const wt_shape *shape) {
  return wt_shape_span(shape, 0, shape->rank);
}

static inline int wt_elements(const wt_shape *shape) {
  return wt_batch(shape) * wt_sample_size(shape);
}

// A tensor as one run of values.
static inline int wt_element_tiles(const wt_shape *shape) {
  return wt_divide_up(wt_elements(shape), WT_TILE_ELEMENTS);
}

static inline wt_range wt_element_tile(const wt_shape *shape, int tile) {
  return wt_piece(tile, WT_TILE_ELEMENTS, wt_elements(shape));
}

// A tensor as rows along its last axis.
static inline int wt_width(const wt_shape *shape) {
  return shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
}

static inline int wt_rows(const wt_shape *shape) {
  return wt_elements(shape) / wt_width(shape);
}

static inline int wt_rows_per_tile(const wt_shape *shape) {
  return wt_max(1, WT_TILE_ELEMENTS / wt_width(shape));
}

static inline int wt_row_tiles(const wt_shape *shape) {
  return wt_divide_up(wt_rows(shape), wt_rows_per_tile(shape));
}

static inline wt_range wt_row_tile(const wt_shape *shape, int tile) {
  return wt_piece(tile, wt_rows_per_tile(shape), wt_rows(shape));
}

static inline wt_shape wt_vector_shape(int size) {
  return (wt_shape){.rank = 1, .dims = {size}};
}

size_t wt_dtype_size(wt_dtype dtype);
