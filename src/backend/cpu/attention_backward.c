// Attention's backward pass.
//
// A block of scores adds to the gradients of both its queries and its keys. Round r pairs key block i with query block
// i + r, wrapping around, so no two items of a round add to the same rows, and each row's sum has a fixed order.
#include "backend/cpu/attention.h"
#include "kernels_simd/elementwise.h"
#include "kernels_simd/vector.h"
#include "runtime/pool.h"

enum {
  SCORE_FLOATS = WT_BACKWARD_BLOCK * WT_KC,
  MOST_SIDES = 4, // three of the keys and values, and one of a head's queries
};

_Static_assert(SCORE_FLOATS + MOST_SIDES * (WT_BACKWARD_BLOCK + 2) * (WT_LARGEST_PACKED_HEAD + 2) <= WT_SCRATCH_FLOATS,
               "scratch is too small");

// What the heads of a group share, and the basis of the one in hand.
typedef struct {
  wt_block_basis basis;
  float *probabilities; // [query][key], in rows of WT_KC
  float *d_scores;
  wt_side values_by_key;
  wt_side keys_by_key; // only if the shares were not kept
  wt_side keys;
  bool packs;
  float *room;
} workspace;

static int block_of(const wt_cpu_call *call) {
  return wt_attention_plan_of(call)->backward_block;
}

double wt_attention_backward_cost(const wt_attention *settings, int block) {
  const int queries = wt_round_up(wt_min(block, settings->queries), WT_NR);
  const int keys = wt_round_up(wt_min(block, settings->keys), WT_NR);
  return (double)wt_group_size(settings) * queries * keys * (5 * settings->size + WT_SOFTMAX_COST);
}

// The first round writes the gradients, and the others add to them. So do the later heads of a group.
static bool adds_to(const wt_cpu_call *call, const wt_block *part, int input) {
  return call->round > 0 || (input != WT_QUERY && part->head % wt_group_size(wt_attention_of(call)) > 0);
}

static float *gradient_of(const wt_cpu_call *call, const wt_block *part, int input) {
  const float *whole = call->d_in[input];
  if (!whole) {
    return NULL;
  }
  return adds_to(call, part, input) ? wt_fetch_block(call, part, input, whole) : wt_block_in(call, part, input, whole);
}

// Leaves the row's probabilities and the gradient of its scores, filled up with zeros to `width`.
static void differentiate_row(const wt_cpu_call *call, const wt_block *part, const workspace *space, int row,
                              wt_share_tally tally, float expected, int width) {
  const wt_attention *settings = wt_attention_of(call);
  const wt_query_row query = wt_block_row(call, part, &space->basis, row);
  float *probabilities = space->probabilities + row * WT_KC;
  wt_share_row known = {
      .shares = query.kept ? query.kept : probabilities,
      .count = wt_round_up(query.visible.count, WT_SHARE_UNIT),
      .inverse_sum = tally.sum == 0 ? 0 : 1 / tally.sum,
      .scale = settings->scale,
      .expected = expected,
  };
  if (!query.kept) {
    wt_add_distance_bias(call, part, row, probabilities, query.visible.count);
    wt_attention_shares(probabilities, query.visible, settings->scale, &tally, 0);
  }
  float dropped[WT_BACKWARD_BLOCK];
  if (settings->dropout > 0) {
    wt_dropout(dropped, known.shares, settings->dropout, query.dropout_key, part->keys.first, known.count);
  }
  known.dropped = settings->dropout > 0 ? dropped : known.shares;
  wt_attention_shares_backward(space->d_scores + row * WT_KC, probabilities, &known, width);
  wt_note_distance_gradient(call, part, row, space->d_scores + row * WT_KC, query.visible.count);
}

// A strip of queries at a time, each as far as it reaches.
static void differentiate_queries(const wt_cpu_call *call, const wt_block *part, const workspace *space) {
  const int size = wt_attention_of(call)->size;
  const int width = wt_width(&call->out.shape);
  const wt_matrix queries = wt_block_operand(call, part, WT_QUERY);
  const float *out = wt_fetch_block(call, part, WT_QUERY, call->out.data);
  const float *d_out = wt_fetch_block(call, part, WT_QUERY, call->d_out);
  float *d_queries = gradient_of(call, part, WT_QUERY);
  const wt_share_tally *tallies = wt_block_tallies(call, part);
  if (space->basis.kept) {
    const float *first = wt_block_row(call, part, &space->basis, 0).kept;
    wt_prefetch(first, (int)(wt_block_row(call, part, &space->basis, part->queries.count - 1).kept - first));
  }

  for (int first = 0, rows = 0; first < part->queries.count; first += rows) {
    rows = wt_min(wt_gemm_strip_height(part->queries.count - first), part->queries.count - first);
    const wt_gemm_size scores = {rows, wt_keys_reached(call, part, first + rows), size};
    float *d_scores = space->d_scores + first * WT_KC;
    wt_score(d_scores, wt_row_major(d_out + first * width, width), &space->values_by_key, scores);
    if (!wt_attention_plan_of(call)->keeps_shares) {
      wt_score(space->probabilities + first * WT_KC, wt_matrix_from(queries, first, 0), &space->keys_by_key, scores);
    }
    // A strip of keys reads the rows from its own first one on, and so a little of what they do not reach.
    const int read = wt_keys_reached(call, part, first + rows + WT_TALL_STRIP);
    for (int row = first; row < first + rows; row++) {
      const float expected = wt_dot(d_out + row * width, out + row * width, size);
      differentiate_row(call, part, space, row, tallies[row], expected, read);
    }
    if (d_queries) {
      wt_multiply_side(d_queries + first * width, width, wt_row_major(d_scores, WT_KC), &space->keys, 0,
                       (wt_gemm_size){rows, size, scores.columns}, adds_to(call, part, WT_QUERY));
    }
  }
}

// Adds weights[query][key] times each query's row to the gradient of the keys or the values.
static void add_to_keys(const wt_cpu_call *call, const wt_block *part, const workspace *space, int input,
                        const float *weights, wt_matrix by_query) {
  const wt_attention *settings = wt_attention_of(call);
  float *gradient = gradient_of(call, part, input);
  if (!gradient) {
    return;
  }
  const int width = wt_width(&call->in[input].shape);
  float *room = space->room;
  const wt_side side = wt_side_of(by_query, part->queries.count, settings->size, space->packs, &room);
  const bool is_diagonal = settings->is_causal && part->queries.first == part->keys.first;
  for (int first = 0, keys = 0; first < part->keys.count; first += keys) {
    keys = wt_min(wt_gemm_strip_height(part->keys.count - first), part->keys.count - first);
    const int blind = is_diagonal ? first : 0;
    const wt_matrix by_key = wt_transposed(wt_row_major(weights + blind * WT_KC + first, WT_KC));
    wt_multiply_side(gradient + first * width, width, by_key, &side, blind,
                     (wt_gemm_size){keys, settings->size, part->queries.count - blind}, adds_to(call, part, input));
  }
}

static void run_item(const wt_cpu_call *call, wt_block part, float *scratch) {
  const wt_attention *settings = wt_attention_of(call);
  const int size = settings->size;
  const int count = part.keys.count;
  const wt_matrix keys = wt_block_operand(call, &part, WT_KEY);
  const wt_matrix values = wt_block_operand(call, &part, WT_VALUE);
  workspace space = {
      .probabilities = scratch,
      .d_scores = scratch + WT_BACKWARD_BLOCK,
      .packs = size <= WT_LARGEST_PACKED_HEAD,
      .room = scratch + SCORE_FLOATS,
  };
  space.values_by_key = wt_side_of(wt_transposed(values), size, count, space.packs, &space.room);
  space.keys = wt_side_of(keys, count, size, space.packs, &space.room);
  if (!wt_attention_plan_of(call)->keeps_shares) {
    space.keys_by_key = wt_side_of(wt_transposed(keys), size, count, space.packs, &space.room);
  }
  for (int i = 0; i < wt_group_size(settings); i++, part.head++) {
    const wt_matrix d_out = wt_row_major(wt_block_in(call, &part, WT_QUERY, call->d_out), wt_width(&call->out.shape));
    space.basis = wt_basis_of(call, &part);
    differentiate_queries(call, &part, &space);
    add_to_keys(call, &part, &space, WT_KEY, space.d_scores, wt_block_operand(call, &part, WT_QUERY));
    add_to_keys(call, &part, &space, WT_VALUE, space.probabilities, d_out);
  }
}

// The first round's blocks cover every row once. Rows that are not among the `needed` get zeros.
static void clear_padding(const wt_cpu_call *call, const wt_block *whole, const wt_block *needed) {
  const wt_attention *settings = wt_attention_of(call);
  for (int input = WT_QUERY; input <= WT_VALUE; input++) {
    const int first = input == WT_QUERY ? needed->queries.count : needed->keys.count;
    const int end = input == WT_QUERY ? whole->queries.count : whole->keys.count;
    const int heads = input == WT_QUERY ? wt_group_size(settings) : 1;
    const int width = wt_width(&call->in[input].shape);
    if (call->d_in[input] && first < end) {
      float *gradient = wt_block_in(call, whole, input, call->d_in[input]);
      wt_fill_rows(gradient + first * width, end - first, width, NULL, heads * settings->size);
    }
  }
}

static bool is_empty(const wt_block *part) {
  return part->queries.count <= 0 || part->keys.count <= 0;
}

// Wrapping around would pair causal queries with later keys.
static int blocks_in_round(const wt_cpu_call *call) {
  return call->schedule->backward_rounds - (wt_attention_of(call)->is_causal ? call->round : 0);
}

static int item_count(const wt_cpu_call *call) {
  return wt_batch(&call->out.shape) * wt_attention_of(call)->key_heads * blocks_in_round(call);
}

static int items_per_tile(const wt_cpu_call *call) {
  return wt_items_per_tile(wt_attention_backward_cost(wt_attention_of(call), block_of(call)));
}

int wt_attention_backward_tiles(const wt_cpu_call *call) {
  return wt_divide_up(item_count(call), items_per_tile(call));
}

void wt_attention_backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = wt_attention_of(call);
  const wt_range items = wt_piece(tile, items_per_tile(call), item_count(call));
  const int blocks = blocks_in_round(call);
  for (int item = items.first; item < items.first + items.count; item++) {
    const int query_block = (item % blocks + call->round) % call->schedule->backward_rounds;
    const wt_block whole = {
        .sample = item / blocks / settings->key_heads,
        .head = item / blocks % settings->key_heads * wt_group_size(settings),
        .queries = wt_piece(query_block, block_of(call), settings->queries),
        .keys = wt_piece(item % blocks, block_of(call), settings->keys),
    };
    wt_block part = whole;
    if (!is_empty(&part)) {
      wt_trim_block(call, &part);
    }
    if (call->round == 0) {
      clear_padding(call, &whole, is_empty(&part) ? &(wt_block){0} : &part);
    }
    if (!is_empty(&part)) {
      run_item(call, part, scratch);
    }
  }
}
