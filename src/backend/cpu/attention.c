// Attention. Scores live only in a thread's scratch. Each query's log-sum-exp is saved, and the backward pass
// recomputes from it.
#include "kernels_simd/attention.h"

#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "base/random.h"
#include "kernels_simd/elementwise.h"
#include "kernels_simd/vector.h"
#include "ops/rotary.h"
#include "runtime/pool.h"

#include <math.h>

enum {
  QUERY,
  KEY,
  VALUE,
  MASK
};

enum {
  BLOCK_UNIT = 24,                // whole register tiles, as rows or as columns
  LARGEST_BLOCK = 3 * BLOCK_UNIT, // small enough that little is wasted above the causal diagonal
  SCORE_FLOATS = WT_SCRATCH_FLOATS - WT_PACKED_FLOATS,
  SOFTMAX_COST = 48, // of one score, in multiply-adds
};

static const wt_attention *settings_of(const wt_cpu_call *call) {
  return &call->node->settings.attention;
}

// The queries and the keys that the backward pass takes at once.
static int backward_block(const wt_cpu_call *call) {
  return *(const int *)call->schedule->plan;
}

static int width_of(const wt_cpu_call *call, int input) {
  return wt_width(&call->in[input].shape);
}

// In multiply-adds, for one head.
static double block_cost(const wt_attention *settings, int queries, int keys, int products) {
  return (double)wt_round_up(queries, WT_NR) * wt_round_up(keys, WT_NR) * (products * settings->size + SOFTMAX_COST);
}

static double backward_cost(const wt_attention *settings, int block) {
  const int group = settings->heads / settings->key_heads;
  return group * block_cost(settings, wt_min(block, settings->queries), wt_min(block, settings->keys), 5);
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const wt_attention *settings = settings_of(call);
  int most = LARGEST_BLOCK;
  while (most > BLOCK_UNIT && backward_cost(settings, most) > WT_TILE_PRODUCTS) {
    most -= BLOCK_UNIT;
  }
  const int longer = wt_max(settings->queries, settings->keys);
  *(int *)needs->plan = wt_even_piece(longer, most, BLOCK_UNIT);
  needs->backward_rounds = wt_divide_up(longer, backward_block(call));

  const int turned_width = settings->is_rotary ? width_of(call, QUERY) + width_of(call, KEY) : 0;
  needs->saved_bytes = (double)wt_rows(&call->out.shape) * (settings->heads + turned_width) * sizeof(float);
}

// ---------------------------------------------------------------------------------------------------------------------
// Where things are

// Rows of heads, one for each token of each sample.
typedef struct {
  float *data;
  int stride;
} token_rows;

// The queries, keys or values as the products read them. A cache holds each token's keys and then its values. The saved
// memory holds the log-sum-exps, then the turned queries, then the turned keys.
static token_rows operand(const wt_cpu_call *call, int input) {
  const wt_attention *settings = settings_of(call);
  const int width = width_of(call, input);
  if (call->cache && input != QUERY) {
    return (token_rows){call->cache + (input == VALUE ? width : 0), 2 * width};
  }
  if (settings->is_rotary && input != VALUE) {
    const int before = settings->heads + (input == KEY ? width_of(call, QUERY) : 0);
    return (token_rows){(float *)call->saved + wt_rows(&call->out.shape) * before, width};
  }
  return (token_rows){call->in[input].data, width};
}

typedef struct {
  int half; // of a head's size
  float *frequencies;
  float *cosines;
  float *sines;
} rotary_table;

static rotary_table rotation_in(float *scratch, const wt_cpu_call *call) {
  const int half = settings_of(call)->size / 2;
  wt_rotary_frequencies(call->node, half, scratch);
  return (rotary_table){half, scratch, scratch + half, scratch + 2 * half};
}

// Sets the cosines and sines. A negative position turns back.
static void turn_to(const rotary_table *rotation, int position) {
  for (int i = 0; i < rotation->half; i++) {
    const float angle = (float)position * rotation->frequencies[i];
    rotation->cosines[i] = cosf(angle);
    rotation->sines[i] = sinf(angle);
  }
}

// Some queries of one head, and some of the keys that it looks at.
typedef struct {
  int sample;
  int head;
  wt_range queries;
  wt_range keys;
} block;

// Where a block starts in rows that are laid out like `input`.
static float *start_of(const wt_cpu_call *call, block part, int input, token_rows rows) {
  const wt_attention *settings = settings_of(call);
  const int row = input == QUERY ? part.sample * settings->queries + part.queries.first
                                 : part.sample * settings->keys + part.keys.first;
  const int head = input == QUERY ? part.head : part.head / (settings->heads / settings->key_heads);
  return rows.data + row * rows.stride + head * settings->size;
}

static wt_matrix matrix_of(const wt_cpu_call *call, block part, int input) {
  const token_rows rows = operand(call, input);
  return wt_row_major(start_of(call, part, input, rows), rows.stride);
}

// The same for a gradient or the output.
static float *start_in(const wt_cpu_call *call, block part, int input, const float *tensor) {
  return start_of(call, part, input, (token_rows){(float *)tensor, width_of(call, input)});
}

static float *log_sums_of(const wt_cpu_call *call, block part) {
  const wt_attention *settings = settings_of(call);
  return (float *)call->saved + (part.sample * settings->heads + part.head) * settings->queries + part.queries.first;
}

static wt_visible_keys visible_keys(const wt_cpu_call *call, block part, int row) {
  const wt_attention *settings = settings_of(call);
  const float *mask = wt_in(call, MASK);
  const int up_to_itself = call->context->position + part.queries.first + row + 1 - part.keys.first;
  return (wt_visible_keys){mask ? mask + part.sample * settings->keys + part.keys.first : NULL,
                           settings->is_causal ? wt_min(up_to_itself, part.keys.count) : part.keys.count};
}

// Each query has a key of its own, so that what is dropped does not depend on how far the batch is padded.
static void drop(const wt_cpu_call *call, block part, int row, float *values) {
  const float rate = settings_of(call)->dropout;
  if (rate > 0) {
    const uint64_t key = wt_random(wt_random(wt_sample_key(call->context, call->node, part.sample), part.head),
                                   part.queries.first + row);
    wt_dropout(values, values, rate, key, part.keys.first, part.keys.count);
  }
}

static int score_stride(block part) {
  return wt_round_up(part.keys.count, WT_NR);
}

// scores[query][key] = rows[query] . input[key]
static void score(const wt_cpu_call *call, block part, float *scores, wt_matrix rows, int input, float *scratch) {
  const wt_gemm_size size = {part.queries.count, part.keys.count, settings_of(call)->size};
  wt_gemm(scores, score_stride(part), rows, wt_transposed(matrix_of(call, part, input)), size, false, scratch);
}

// How a phase's items are grouped into tiles. Short sequences go many to a tile.
typedef struct {
  int items;
  int per_tile;
} tiling;

static tiling tiling_of(int items, double cost) {
  // A quarter of the usual size, since the work is often little more than one tile, and should still be shared.
  return (tiling){items, (int)fmax(1, WT_TILE_PRODUCTS / (4 * cost))};
}

// ---------------------------------------------------------------------------------------------------------------------
// Forward

static int prepare_tiles(const wt_cpu_call *call) {
  return settings_of(call)->is_rotary || call->cache ? wt_row_tiles(&call->out.shape) : 0;
}

// Turns the queries and keys, and adds the keys and values to the cache.
static void prepare(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const int position = call->context->position;
  const rotary_table rotation = settings->is_rotary ? rotation_in(scratch, call) : (rotary_table){0};
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    turn_to(&rotation, position + row % settings->queries);
    for (int input = QUERY; input <= VALUE; input++) {
      const int width = width_of(call, input);
      const token_rows to = operand(call, input);
      float *out = to.data + (input == QUERY ? row : position + row) * to.stride;
      const float *in = wt_in(call, input) + row * width;
      if (settings->is_rotary && input != VALUE) {
        wt_rotate_halves(out, in, rotation.cosines, rotation.sines, width / settings->size, rotation.half);
      } else if (out != in) {
        wt_copy_strided(out, 1, in, 1, width);
      }
    }
  }
}

static int all_keys(const wt_cpu_call *call) {
  return call->context->position + settings_of(call)->keys;
}

// A forward block has whole rows of scores, so the more keys there are, the fewer queries.
static int forward_queries(const wt_cpu_call *call) {
  const int fitting = SCORE_FLOATS / wt_round_up(all_keys(call), WT_NR);
  const int affordable = wt_max(WT_TILE_PRODUCTS / (2 * all_keys(call) * settings_of(call)->size), WT_MR);
  const int most = wt_min(wt_min(fitting, affordable), LARGEST_BLOCK);
  return most < WT_MR ? most : wt_even_piece(settings_of(call)->queries, most - most % WT_MR, WT_MR);
}

static tiling forward_tiling(const wt_cpu_call *call) {
  const wt_attention *settings = settings_of(call);
  const int queries = forward_queries(call);
  const int items = wt_batch(&call->out.shape) * settings->heads * wt_divide_up(settings->queries, queries);
  return tiling_of(items, block_cost(settings, queries, all_keys(call), 2));
}

static void attend(const wt_cpu_call *call, block part, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const int stride = score_stride(part);
  float *scores = scratch + WT_PACKED_FLOATS;
  float *log_sums = log_sums_of(call, part);
  score(call, part, scores, matrix_of(call, part, QUERY), KEY, scratch);
  for (int row = 0; row < part.queries.count; row++) {
    log_sums[row] = wt_attention_softmax(scores + row * stride, visible_keys(call, part, row), settings->scale, stride);
    drop(call, part, row, scores + row * stride);
  }
  wt_gemm(start_in(call, part, QUERY, call->out.data), width_of(call, QUERY), wt_row_major(scores, stride),
          matrix_of(call, part, VALUE), (wt_gemm_size){part.queries.count, settings->size, part.keys.count}, false,
          scratch);
}

static int forward_tiles(const wt_cpu_call *call) {
  const tiling tiles = forward_tiling(call);
  return wt_divide_up(tiles.items, tiles.per_tile);
}

static void forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const tiling tiles = forward_tiling(call);
  const wt_range items = wt_piece(tile, tiles.per_tile, tiles.items);
  const int per_block = forward_queries(call);
  const int blocks = wt_divide_up(settings->queries, per_block);
  for (int item = items.first; item < items.first + items.count; item++) {
    const wt_range queries = wt_piece(item % blocks, per_block, settings->queries);
    const int keys = settings->is_causal ? call->context->position + queries.first + queries.count : settings->keys;
    attend(call, (block){item / blocks / settings->heads, item / blocks % settings->heads, queries, {0, keys}},
           scratch);
  }
}

// ---------------------------------------------------------------------------------------------------------------------
// Backward
//
// A block of scores adds to the gradients of both its queries and its keys. Round r pairs key block i with query block
// i + r, wrapping around, so no two items of a round add to the same rows, and each row's sum has a fixed order.

static int clear_tiles(const wt_cpu_call *call) {
  const int elements = wt_max(wt_elements(&call->in[QUERY].shape), wt_elements(&call->in[KEY].shape));
  return call->round == 0 ? wt_divide_up(elements, WT_TILE_ELEMENTS) : 0;
}

static void clear(const wt_cpu_call *call, int tile, float *scratch) {
  for (int input = QUERY; input <= VALUE; input++) {
    const wt_range run = wt_piece(tile, WT_TILE_ELEMENTS, wt_elements(&call->in[input].shape));
    if (call->d_in[input] && run.count > 0) {
      wt_fill_rows(call->d_in[input] + run.first, 1, 0, NULL, run.count);
    }
  }
}

// Adds weights[query][key] times `rows`, summed over whichever of the two `input` does not have, to its gradient.
static void add_gradient(const wt_cpu_call *call, block part, int input, const float *weights, wt_matrix rows,
                         float *scratch) {
  if (!call->d_in[input]) {
    return;
  }
  wt_matrix left = wt_row_major(weights, score_stride(part));
  wt_gemm_size size = {part.queries.count, settings_of(call)->size, part.keys.count};
  if (input != QUERY) {
    left = wt_transposed(left);
    size = (wt_gemm_size){size.depth, size.columns, size.rows};
  }
  wt_gemm(start_in(call, part, input, call->d_in[input]), width_of(call, input), left, rows, size, true, scratch);
}

static void attend_backward(const wt_cpu_call *call, block part, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const int stride = score_stride(part);
  const int width = width_of(call, QUERY);
  const float *out = start_in(call, part, QUERY, call->out.data);
  const float *d_out = start_in(call, part, QUERY, call->d_out);
  const float *log_sums = log_sums_of(call, part);
  float *probabilities = scratch + WT_PACKED_FLOATS;
  float *d_scores = probabilities + part.queries.count * stride;

  score(call, part, probabilities, matrix_of(call, part, QUERY), KEY, scratch);
  score(call, part, d_scores, wt_row_major(d_out, width), VALUE, scratch);
  for (int row = 0; row < part.queries.count; row++) {
    const int at = row * stride;
    const float expected = wt_dot(d_out + row * width, out + row * width, settings->size);
    drop(call, part, row, d_scores + at);
    wt_attention_softmax_backward(d_scores + at, probabilities + at, visible_keys(call, part, row), settings->scale,
                                  log_sums[row], expected, stride);
    drop(call, part, row, probabilities + at);
  }
  add_gradient(call, part, QUERY, d_scores, matrix_of(call, part, KEY), scratch);
  add_gradient(call, part, KEY, d_scores, matrix_of(call, part, QUERY), scratch);
  add_gradient(call, part, VALUE, probabilities, wt_row_major(d_out, width), scratch);
}

// Wrapping around would pair causal queries with later keys.
static int blocks_in_round(const wt_cpu_call *call) {
  return call->schedule->backward_rounds - (settings_of(call)->is_causal ? call->round : 0);
}

static tiling backward_tiling(const wt_cpu_call *call) {
  const wt_attention *settings = settings_of(call);
  const int items = wt_batch(&call->out.shape) * settings->key_heads * blocks_in_round(call);
  return tiling_of(items, backward_cost(settings, backward_block(call)));
}

static int backward_tiles(const wt_cpu_call *call) {
  const tiling tiles = backward_tiling(call);
  return wt_divide_up(tiles.items, tiles.per_tile);
}

static void backward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const tiling tiles = backward_tiling(call);
  const wt_range items = wt_piece(tile, tiles.per_tile, tiles.items);
  const int blocks = blocks_in_round(call);
  const int group = settings->heads / settings->key_heads;
  for (int item = items.first; item < items.first + items.count; item++) {
    block part = {
        .sample = item / blocks / settings->key_heads,
        .head = item / blocks % settings->key_heads * group,
        .queries = wt_piece((item % blocks + call->round) % call->schedule->backward_rounds, backward_block(call),
                            settings->queries),
        .keys = wt_piece(item % blocks, backward_block(call), settings->keys),
    };
    for (int i = 0; i < group && part.queries.count > 0 && part.keys.count > 0; i++, part.head++) {
      attend_backward(call, part, scratch);
    }
  }
}

static int turn_back_tiles(const wt_cpu_call *call) {
  return settings_of(call)->is_rotary && call->round == call->schedule->backward_rounds - 1
             ? wt_row_tiles(&call->out.shape)
             : 0;
}

static void turn_back(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = settings_of(call);
  const rotary_table rotation = rotation_in(scratch, call);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    turn_to(&rotation, -(row % settings->queries));
    for (int input = QUERY; input <= KEY; input++) {
      const int width = width_of(call, input);
      if (call->d_in[input]) {
        float *gradient = call->d_in[input] + row * width;
        wt_rotate_halves(gradient, gradient, rotation.cosines, rotation.sines, width / settings->size, rotation.half);
      }
    }
  }
}

const wt_cpu_op WT_CPU_ATTENTION = {
    .rules = &WT_ATTENTION_RULES,
    .schedule = schedule,
    .forward = {{prepare_tiles, prepare}, {forward_tiles, forward}},
    .backward = {{clear_tiles, clear}, {backward_tiles, backward}, {turn_back_tiles, turn_back}},
};
