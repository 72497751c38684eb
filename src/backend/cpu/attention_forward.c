// Attention's forward pass. An item is some queries of the heads that share their keys. It takes the keys WT_KC at a
// time, packs them once, and runs each strip of queries from its scores to its output while that is in the cache.
#include "backend/cpu/attention.h"
#include "kernels_simd/elementwise.h"
#include "kernels_simd/vector.h"

#include <float.h>

typedef struct {
  int heads; // of an item
  int queries;
  int blocks; // of queries, in a sample
  int items;
  int per_tile;
} tiling;

static int all_keys(const wt_cpu_call *call) {
  return call->context->position + wt_attention_of(call)->keys;
}

static tiling tiling_of(const wt_cpu_call *call) {
  const wt_attention *settings = wt_attention_of(call);
  const double query_cost = (double)wt_round_up(all_keys(call), WT_NR) * (2 * settings->size + WT_SOFTMAX_COST);
  const int affordable = (int)(WT_TILE_PRODUCTS / query_cost);
  const int group = wt_group_size(settings);
  tiling tiles = {.heads = affordable >= group * wt_min(settings->queries, WT_BLOCK_UNIT) ? group : 1};
  tiles.queries = wt_even_piece(settings->queries, wt_max(affordable / tiles.heads / 2, WT_MR), WT_MR);
  tiles.blocks = wt_divide_up(settings->queries, tiles.queries);
  tiles.items = wt_batch(&call->out.shape) * (settings->heads / tiles.heads) * tiles.blocks;
  tiles.per_tile = wt_items_per_tile(query_cost * tiles.heads * tiles.queries);
  return tiles;
}

// Adds a block's keys to the outputs of its queries, which are sums of shares times values until the last block.
static void attend(const wt_cpu_call *call, const wt_block *part, const wt_side *keys, const wt_side *values,
                   float *scores) {
  const wt_attention *settings = wt_attention_of(call);
  const wt_matrix queries = wt_block_operand(call, part, WT_QUERY);
  const int width = wt_width(&call->out.shape);
  float *out = wt_block_in(call, part, WT_QUERY, call->out.data);
  wt_share_tally *tallies = wt_block_tallies(call, part);
  const wt_block_basis basis = wt_basis_of(call, part);
  const bool is_first = part->keys.first == 0;
  wt_gemm_prefetch(queries, part->queries.count, settings->size);

  for (int first = 0, rows = 0; first < part->queries.count; first += rows) {
    rows = wt_min(wt_gemm_strip_height(part->queries.count - first), part->queries.count - first);
    const int reached = wt_keys_reached(call, part, first + rows);
    if (reached == 0) {
      continue;
    }
    wt_score(scores, wt_matrix_from(queries, first, 0), keys, (wt_gemm_size){rows, reached, settings->size});
    for (int row = first; row < first + rows; row++) {
      const wt_query_row query = wt_block_row(call, part, &basis, row);
      float *shares = scores + (row - first) * WT_KC;
      wt_add_distance_bias(call, part, row, shares, query.visible.count);
      const float shrinking = wt_attention_shares(shares, query.visible, settings->scale, &tallies[row], reached);
      if (!is_first && shrinking != 1) {
        wt_scale(out + row * width, out + row * width, shrinking, settings->size);
      }
      if (query.kept) {
        wt_copy_strided(query.kept, 1, shares, 1, wt_round_up(query.visible.count, WT_SHARE_UNIT));
      }
      if (settings->dropout > 0) {
        wt_dropout(shares, shares, settings->dropout, query.dropout_key, part->keys.first, query.visible.count);
      }
    }
    wt_multiply_side(out + first * width, width, wt_row_major(scores, WT_KC), values, 0,
                     (wt_gemm_size){rows, settings->size, reached}, !is_first);
  }
}

static void start_tallies(const wt_cpu_call *call, wt_block part, int heads) {
  for (const int end = part.head + heads; part.head < end; part.head++) {
    wt_share_tally *tallies = wt_block_tallies(call, &part);
    for (int row = 0; row < part.queries.count; row++) {
      tallies[row] = (wt_share_tally){-FLT_MAX, 0};
    }
  }
}

// Padding, and a query that sees no key, get zeros.
static void divide_by_sums(const wt_cpu_call *call, wt_block part, int heads) {
  const int size = wt_attention_of(call)->size;
  const int width = wt_width(&call->out.shape);
  for (const int end = part.head + heads; part.head < end; part.head++) {
    const wt_share_tally *tallies = wt_block_tallies(call, &part);
    float *out = wt_block_in(call, &part, WT_QUERY, call->out.data);
    for (int row = 0; row < part.queries.count; row++, out += width) {
      if (tallies[row].sum == 0) {
        wt_fill_rows(out, 1, 0, NULL, size);
      } else {
        wt_scale(out, out, 1 / tallies[row].sum, size);
      }
    }
  }
}

static void run_item(const wt_cpu_call *call, wt_block whole, int heads, float *scratch) {
  const int size = wt_attention_of(call)->size;
  wt_block needed = whole;
  wt_trim_block(call, &needed);
  const bool packs = needed.queries.count > WT_FEW_ROWS && size <= WT_LARGEST_PACKED_HEAD;

  start_tallies(call, whole, heads);
  for (int block = 0; needed.queries.count > 0 && block * WT_KC < needed.keys.count; block++) {
    wt_block part = needed;
    part.keys = wt_piece(block, WT_KC, needed.keys.count);
    float *room = scratch + WT_TALL_STRIP * WT_KC;
    const wt_matrix by_key = wt_transposed(wt_block_operand(call, &part, WT_KEY));
    const wt_side keys = wt_side_of(by_key, size, part.keys.count, packs, &room);
    const wt_side values = wt_side_of(wt_block_operand(call, &part, WT_VALUE), part.keys.count, size, packs, &room);
    for (; part.head < whole.head + heads; part.head++) {
      attend(call, &part, &keys, &values, scratch);
    }
  }
  divide_by_sums(call, whole, heads);
}

int wt_attention_forward_tiles(const wt_cpu_call *call) {
  const tiling tiles = tiling_of(call);
  return wt_divide_up(tiles.items, tiles.per_tile);
}

// The last queries go first: causal ones have the most to do, and short tiles at the end keep the threads level.
void wt_attention_forward(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_attention *settings = wt_attention_of(call);
  const tiling tiles = tiling_of(call);
  const wt_range items = wt_piece(tile, tiles.per_tile, tiles.items);
  const int per_block = tiles.items / tiles.blocks;
  for (int item = items.first; item < items.first + items.count; item++) {
    const int head = item % per_block * tiles.heads;
    const wt_block whole = {
        .sample = head / settings->heads,
        .head = head % settings->heads,
        .queries = wt_piece(tiles.blocks - 1 - item / per_block, tiles.queries, settings->queries),
        .keys = {0, all_keys(call)},
    };
    run_item(call, whole, tiles.heads, scratch);
  }
}
