// What attention's two passes have in common: where things lie, and products that share a packed right side.
//
// Scores live only in a thread's scratch, in rows of WT_KC. Each query's tally is saved. Its shares are too while they
// are few, and otherwise the backward pass works them out again, with the same bits.
#pragma once

#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "kernels_simd/attention.h"
#include "ops/inputs.h"

enum {
  WT_BLOCK_UNIT = 24,            // whole register tiles, as rows or as columns
  WT_BACKWARD_BLOCK = WT_KC / 2, // at most, so that a row of scratch holds probabilities and their gradient
  WT_LARGEST_PACKED_HEAD = 192,  // the sides of a larger one do not fit in scratch together
  WT_SOFTMAX_COST = 24,          // of one score, in multiply-adds
};

typedef struct {
  int backward_block; // the queries and the keys that the backward pass takes at once
  bool keeps_shares;
} wt_attention_plan;

static inline const wt_attention *wt_attention_of(const wt_cpu_call *call) {
  return &call->node->settings.attention;
}

static inline const wt_attention_plan *wt_attention_plan_of(const wt_cpu_call *call) {
  return (const wt_attention_plan *)call->schedule->plan;
}

// How many query heads share a head of keys and values.
static inline int wt_group_size(const wt_attention *settings) {
  return settings->heads / settings->key_heads;
}

// Some queries of one head, and some of the keys that it looks at.
typedef struct {
  int sample;
  int head;
  wt_range queries;
  wt_range keys;
} wt_block;

// Leaves out the padding: queries that nothing needs, and the keys after the last that any of the rest sees.
void wt_trim_block(const wt_cpu_call *call, wt_block *part);

// The block's queries, keys or values, as the products read them.
wt_matrix wt_block_operand(const wt_cpu_call *call, const wt_block *part, int input);
// Where the block starts in a gradient or the output, which is laid out like `input`.
float *wt_block_in(const wt_cpu_call *call, const wt_block *part, int input, const float *tensor);
// The same, and prefetched: a head is a short run of every row, which the processor does not foresee.
float *wt_fetch_block(const wt_cpu_call *call, const wt_block *part, int input, const float *tensor);
// Those of the block's first query, and of the others after it.
wt_share_tally *wt_block_tallies(const wt_cpu_call *call, const wt_block *part);

// What is the same for all of a block's queries.
typedef struct {
  const float *mask;    // NULL if it hides none of the block's keys
  float *kept;          // the head's saved shares, from the block's first key on, or NULL
  uint64_t dropout_key; // the head's
} wt_block_basis;

wt_block_basis wt_basis_of(const wt_cpu_call *call, const wt_block *part);

// One query of a block.
typedef struct {
  wt_visible_keys visible;
  float *kept;          // where its shares of the block's keys are saved, or NULL
  uint64_t dropout_key; // its own, so that what is dropped does not depend on how far the batch is padded
} wt_query_row;

wt_query_row wt_block_row(const wt_cpu_call *call, const wt_block *part, const wt_block_basis *basis, int row);
// How many of the block's keys its first `rows` queries reach.
int wt_keys_reached(const wt_cpu_call *call, const wt_block *part, int rows);

// The right side of many products.
typedef struct {
  wt_matrix matrix;
  float *room;
  int panel_stride; // 0 if it is not packed, and each product packs it into the room anew
} wt_side;

// With `packs`, the side takes its part of `*room`, which moves on.
wt_side wt_side_of(wt_matrix matrix, int depth, int columns, bool packs, float **room);
// Multiplies by the side's rows from `first_row` on.
void wt_multiply_side(float *out, int out_stride, wt_matrix left, const wt_side *right, int first_row,
                      wt_gemm_size size, bool accumulate);
// scores[row][key] = left[row] . right[key]. It may write on to a multiple of WT_NR keys.
void wt_score(float *scores, wt_matrix left, const wt_side *right, wt_gemm_size size);

// Short sequences go many to a tile. Gives how many items of this cost, in multiply-adds, one takes.
int wt_items_per_tile(double cost);

// The bias by distance. Each does nothing for a call that has none, or that wants no gradient of it.
void wt_add_distance_bias(const wt_cpu_call *call, const wt_block *part, int row, float *scores, int count);
void wt_note_distance_gradient(const wt_cpu_call *call, const wt_block *part, int row, const float *d_scores,
                               int count);
double wt_distance_bias_bytes(const wt_cpu_call *call, int key_blocks);
int wt_clear_distance_tiles(const wt_cpu_call *call);
void wt_clear_distance_gradient(const wt_cpu_call *call, int head, float *scratch);
int wt_sum_distance_tiles(const wt_cpu_call *call);
void wt_sum_distance_gradient(const wt_cpu_call *call, int head, float *scratch);

int wt_attention_forward_tiles(const wt_cpu_call *call);
void wt_attention_forward(const wt_cpu_call *call, int tile, float *scratch);

double wt_attention_backward_cost(const wt_attention *settings, int block);
int wt_attention_backward_tiles(const wt_cpu_call *call);
void wt_attention_backward(const wt_cpu_call *call, int tile, float *scratch);
