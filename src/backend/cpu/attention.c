// Attention's memory and phases, with the turning of queries and keys before and after its products.
#include "backend/cpu/attention.h"

#include "backend/cpu/padding.h"
#include "base/random.h"
#include "kernels_simd/vector.h"
#include "ops/rotary.h"

#include <math.h>

enum {
  KEPT_HEADS = 4, // shares are kept if they take no more than the queries, keys, values and output do
};

static int width_of(const wt_cpu_call *call, int input) {
  return wt_width(&call->in[input].shape);
}

// How many floats the kept shares of a head's first `queries` take. Causal rows grow by a vector at a time.
static int kept_before(const wt_attention *settings, int queries) {
  if (!settings->is_causal) {
    return queries * wt_round_up(settings->keys, WT_SHARE_UNIT);
  }
  const int steps = queries / WT_SHARE_UNIT;
  return WT_SHARE_UNIT * (steps + 1) * (steps * WT_SHARE_UNIT / 2 + queries % WT_SHARE_UNIT);
}

// The parts of the saved memory, in order.
typedef enum {
  TALLIES,
  ROTATIONS, // each token's cosines, then its sines
  TURNED_QUERIES,
  TURNED_KEYS,
  SHARES,
} saved_part;

// For each token.
static int floats_before(const wt_cpu_call *call, saved_part part) {
  const wt_attention *settings = wt_attention_of(call);
  const int turned[] = {0, settings->size, width_of(call, WT_QUERY), width_of(call, WT_KEY)};
  int floats = part > TALLIES ? settings->heads * (int)(sizeof(wt_share_tally) / sizeof(float)) : 0;
  for (saved_part earlier = ROTATIONS; settings->is_rotary && earlier < part; earlier++) {
    floats += turned[earlier];
  }
  return floats;
}

static float *saved(const wt_cpu_call *call, saved_part part) {
  const wt_attention *settings = wt_attention_of(call);
  return (float *)call->saved + wt_batch(&call->out.shape) * settings->queries * floats_before(call, part);
}

static bool keeps_shares(const wt_cpu_call *call) {
  const wt_attention *settings = wt_attention_of(call);
  const int usual_keys = settings->is_causal ? settings->keys / 2 : settings->keys;
  return wt_wants_any_gradient(call->node) && !call->node->is_frugal && settings->keys <= WT_BACKWARD_BLOCK &&
         usual_keys <= KEPT_HEADS * settings->size && settings->queries <= INT32_MAX / WT_KC;
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const wt_attention *settings = wt_attention_of(call);
  int most = WT_BACKWARD_BLOCK;
  while (most > WT_BLOCK_UNIT && wt_attention_backward_cost(settings, most) > WT_TILE_PRODUCTS) {
    most -= WT_BLOCK_UNIT;
  }
  const int longer = wt_max(settings->queries, settings->keys);
  wt_attention_plan *plan = (wt_attention_plan *)needs->plan;
  *plan = (wt_attention_plan){wt_even_piece(longer, most, WT_BLOCK_UNIT), keeps_shares(call)};
  needs->backward_rounds = wt_divide_up(longer, plan->backward_block);
  needs->backward_work_bytes = wt_distance_bias_bytes(call, needs->backward_rounds);

  const double kept = plan->keeps_shares ? (double)settings->heads * kept_before(settings, settings->queries) : 0;
  const double floats = (double)settings->queries * floats_before(call, SHARES) + kept;
  needs->saved_bytes = wt_batch(&call->out.shape) * floats * sizeof(float);
}

// ---------------------------------------------------------------------------------------------------------------------
// Where things are

// Rows of heads, one for each token of each sample.
typedef struct {
  float *data;
  int stride;
} token_rows;

// A cache holds each token's keys and then its values.
static token_rows operand(const wt_cpu_call *call, int input) {
  const int width = width_of(call, input);
  if (call->cache && input != WT_QUERY) {
    return (token_rows){call->cache + (input == WT_VALUE ? width : 0), 2 * width};
  }
  if (wt_attention_of(call)->is_rotary && input != WT_VALUE) {
    return (token_rows){saved(call, input == WT_KEY ? TURNED_KEYS : TURNED_QUERIES), width};
  }
  return (token_rows){call->in[input].data, width};
}

static float *start_of(const wt_cpu_call *call, const wt_block *part, int input, token_rows rows) {
  const wt_attention *settings = wt_attention_of(call);
  const int row = input == WT_QUERY ? part->sample * settings->queries + part->queries.first
                                    : part->sample * settings->keys + part->keys.first;
  const int head = input == WT_QUERY ? part->head : part->head / wt_group_size(settings);
  return rows.data + row * rows.stride + head * settings->size;
}

wt_matrix wt_block_operand(const wt_cpu_call *call, const wt_block *part, int input) {
  const token_rows rows = operand(call, input);
  return wt_row_major(start_of(call, part, input, rows), rows.stride);
}

float *wt_block_in(const wt_cpu_call *call, const wt_block *part, int input, const float *tensor) {
  return start_of(call, part, input, (token_rows){(float *)tensor, width_of(call, input)});
}

float *wt_fetch_block(const wt_cpu_call *call, const wt_block *part, int input, const float *tensor) {
  float *start = wt_block_in(call, part, input, tensor);
  const int rows = input == WT_QUERY ? part->queries.count : part->keys.count;
  wt_gemm_prefetch(wt_row_major(start, width_of(call, input)), rows, wt_attention_of(call)->size);
  return start;
}

static int head_number(const wt_cpu_call *call, const wt_block *part) {
  return part->sample * wt_attention_of(call)->heads + part->head;
}

wt_share_tally *wt_block_tallies(const wt_cpu_call *call, const wt_block *part) {
  return (wt_share_tally *)call->saved + head_number(call, part) * wt_attention_of(call)->queries + part->queries.first;
}

static const float *mask_of(const wt_cpu_call *call, const wt_block *part) {
  const float *mask = wt_in(call, WT_MASK);
  return mask ? mask + part->sample * wt_attention_of(call)->keys + part->keys.first : NULL;
}

int wt_keys_reached(const wt_cpu_call *call, const wt_block *part, int rows) {
  const int up_to_last = call->context->position + part->queries.first + rows - part->keys.first;
  return wt_attention_of(call)->is_causal ? wt_clamp(up_to_last, 0, part->keys.count) : part->keys.count;
}

void wt_trim_block(const wt_cpu_call *call, wt_block *part) {
  part->queries.count = wt_clamp(wt_needed_rows(call, part->sample) - part->queries.first, 0, part->queries.count);
  part->keys.count = wt_keys_reached(call, part, part->queries.count);
  const float *mask = mask_of(call, part);
  int unmasked = wt_attention_of(call)->keys - part->keys.first;
  while (mask && unmasked > 0 && mask[unmasked - 1] == 0) {
    unmasked--;
  }
  part->keys.count = mask ? wt_min(part->keys.count, unmasked) : part->keys.count;
}

static bool hides_any(const float *mask, int keys) {
  for (int key = 0; mask && key < keys; key++) {
    if (mask[key] == 0) {
      return true;
    }
  }
  return false;
}

wt_block_basis wt_basis_of(const wt_cpu_call *call, const wt_block *part) {
  const wt_attention *settings = wt_attention_of(call);
  const float *mask = mask_of(call, part);
  wt_block_basis basis = {hides_any(mask, part->keys.count) ? mask : NULL};
  if (wt_attention_plan_of(call)->keeps_shares) {
    const int earlier_heads = head_number(call, part) * kept_before(settings, settings->queries);
    basis.kept = saved(call, SHARES) + earlier_heads + part->keys.first;
  }
  if (settings->dropout > 0) {
    basis.dropout_key = wt_random(wt_sample_key(call->context, call->node, part->sample), part->head);
  }
  return basis;
}

wt_query_row wt_block_row(const wt_cpu_call *call, const wt_block *part, const wt_block_basis *basis, int row) {
  const wt_attention *settings = wt_attention_of(call);
  const int query = part->queries.first + row;
  const int count = wt_keys_reached(call, part, row + 1);
  const int oldest = settings->window > 0 ? call->context->position + query + 1 - settings->window : 0;
  return (wt_query_row){
      .visible = {basis->mask, count, wt_clamp(oldest - part->keys.first, 0, count)},
      .kept = basis->kept ? basis->kept + kept_before(settings, query) : NULL,
      .dropout_key = settings->dropout > 0 ? wt_random(basis->dropout_key, query) : 0,
  };
}

// ---------------------------------------------------------------------------------------------------------------------
// Products

wt_side wt_side_of(wt_matrix matrix, int depth, int columns, bool packs, float **room) {
  const wt_side side = {matrix, *room, packs ? wt_gemm_panel_stride(depth) : 0};
  if (packs) {
    wt_gemm_prefetch(matrix, depth, columns);
    wt_gemm_pack(side.room, side.panel_stride, matrix, depth, columns);
    *room += wt_divide_up(columns, WT_NR) * side.panel_stride;
  }
  return side;
}

void wt_multiply_side(float *out, int out_stride, wt_matrix left, const wt_side *right, int first_row,
                      wt_gemm_size size, bool accumulate) {
  if (right->panel_stride > 0) {
    wt_gemm_packed(out, out_stride, left, right->room + first_row * WT_NR, right->panel_stride, size, accumulate);
  } else {
    wt_gemm(out, out_stride, left, wt_matrix_from(right->matrix, first_row, 0), size, accumulate, right->room);
  }
}

void wt_score(float *scores, wt_matrix left, const wt_side *right, wt_gemm_size size) {
  size.columns = right->panel_stride > 0 ? wt_round_up(size.columns, WT_NR) : size.columns;
  wt_multiply_side(scores, WT_KC, left, right, 0, size, false);
}

int wt_items_per_tile(double cost) {
  // A quarter of the usual size, since the work is often little more than one tile, and should still be shared.
  return (int)fmax(1, WT_TILE_PRODUCTS / (4 * cost));
}

// ---------------------------------------------------------------------------------------------------------------------
// Before and after the products

static float *rotation_of(const wt_cpu_call *call, int row) {
  return saved(call, ROTATIONS) + row * wt_attention_of(call)->size;
}

static int prepare_tiles(const wt_cpu_call *call) {
  return wt_attention_of(call)->is_rotary || call->cache ? wt_row_tiles(&call->out.shape) : 0;
}

// Turns the queries and keys, and adds the keys and values to the cache.
static void prepare(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = wt_attention_of(call);
  const int position = call->context->position;
  const int half = settings->is_rotary ? settings->size / 2 : 0;
  float *frequencies = scratch;
  if (settings->is_rotary) {
    wt_rotary_frequencies(call->node, half, frequencies);
  }
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    float *rotation = settings->is_rotary ? rotation_of(call, row) : NULL;
    for (int i = 0; i < half; i++) {
      const float angle = (float)(position + row % settings->queries) * frequencies[i];
      rotation[i] = cosf(angle);
      rotation[half + i] = sinf(angle);
    }
    for (int input = WT_QUERY; input <= WT_VALUE; input++) {
      const int width = width_of(call, input);
      const token_rows to = operand(call, input);
      float *out = to.data + (input == WT_QUERY ? row : position + row) * to.stride;
      const float *in = wt_in(call, input) + row * width;
      if (rotation && input != WT_VALUE) {
        wt_rotate_halves(out, in, rotation, rotation + half, width / settings->size, half);
      } else if (out != in) {
        wt_copy_strided(out, 1, in, 1, width);
      }
    }
  }
}

static int turn_back_tiles(const wt_cpu_call *call) {
  const bool is_last_round = call->round == call->schedule->backward_rounds - 1;
  return wt_attention_of(call)->is_rotary && is_last_round ? wt_row_tiles(&call->out.shape) : 0;
}

static void turn_back(const wt_cpu_call *call, int tile, float *scratch) {
  const int size = wt_attention_of(call)->size;
  const int half = size / 2;
  float *sines = scratch;
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *rotation = rotation_of(call, row);
    wt_scale(sines, rotation + half, -1, half);
    for (int input = WT_QUERY; input <= WT_KEY; input++) {
      const int width = width_of(call, input);
      if (call->d_in[input]) {
        float *gradient = call->d_in[input] + row * width;
        wt_rotate_halves(gradient, gradient, rotation, sines, width / size, half);
      }
    }
  }
}

const wt_cpu_op WT_CPU_ATTENTION = {
    .rules = &WT_ATTENTION_RULES,
    .schedule = schedule,
    .forward = {{prepare_tiles, prepare}, {wt_attention_forward_tiles, wt_attention_forward}},
    .backward = {{wt_clear_distance_tiles, wt_clear_distance_gradient},
                 {wt_attention_backward_tiles, wt_attention_backward},
                 {wt_sum_distance_tiles, wt_sum_distance_gradient},
                 {turn_back_tiles, turn_back}},
};
