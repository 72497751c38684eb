// The cross-entropy over a vocabulary.
//
// The tokens that have a target are gathered first, and only they get logits.
// Each round takes one chunk of the vocabulary, so the logits are never all there. The gradient of `hidden` is the
// table's mean row under the softmax less the target's row; the forward pass keeps that mean as it goes, so only a
// trainable table has the logits computed twice.
#include "backend/cpu/op.h"
#include "backend/cpu/product.h"
#include "kernels_simd/vector.h"

#include <math.h>

enum {
  HIDDEN,
  TABLE,
  TARGET,
  MASK
};

// As deep as one block of a product, times enough of them that the threads meet rarely.
enum {
  CHUNK = 4 * WT_KC
};

// For a token that has a target.
typedef struct {
  wt_softmax_scale scale; // of the chunks so far
  float target_logit;
  int place; // among all the tokens
} tally;

// The saved memory. Each of its parts has room for every token.
typedef struct {
  int count;
  tally tallies[]; // then the gathered hidden rows, then the two parts of the mean rows
} gathered;

static int all_tokens(const wt_cpu_call *call) {
  return wt_elements(&call->out.shape);
}

static gathered *gathered_of(const wt_cpu_call *call) {
  return call->saved;
}

static int token_count(const wt_cpu_call *call) {
  return gathered_of(call)->count;
}

static int vocabulary(const wt_cpu_call *call) {
  return call->in[TABLE].shape.dims[0];
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const double tokens = all_tokens(call);
  const int saved_width = (call->node->wants_gradient[HIDDEN] ? 3 : 1) * wt_width(&call->in[HIDDEN].shape);
  needs->saved_bytes = sizeof(gathered) + tokens * (sizeof(tally) + saved_width * sizeof(float));
  needs->forward_work_bytes = tokens * wt_min(vocabulary(call), CHUNK) * sizeof(float);
  needs->forward_rounds = wt_divide_up(vocabulary(call), CHUNK);
  if (call->node->wants_gradient[TABLE]) {
    needs->backward_work_bytes = needs->forward_work_bytes;
    needs->backward_rounds = needs->forward_rounds;
  }
}

static wt_range chunk_of(const wt_cpu_call *call) {
  return wt_piece(call->round, CHUNK, vocabulary(call));
}

static int target_at(const wt_cpu_call *call, int place) {
  return ((const int32_t *)call->in[TARGET].data)[place];
}

static float *hidden_row(const wt_cpu_call *call, int token) {
  return (float *)(gathered_of(call)->tallies + all_tokens(call)) + token * wt_width(&call->in[HIDDEN].shape);
}

// A mean row is the latest chunk's part plus that of the earlier ones. In one running sum over the whole vocabulary,
// the many unlikely words would each be rounded away.
static float *earlier_mean(const wt_cpu_call *call, int token) {
  return hidden_row(call, all_tokens(call) + token);
}

static float *latest_mean(const wt_cpu_call *call, int token) {
  return hidden_row(call, 2 * all_tokens(call) + token);
}

static int first_round_tile(const wt_cpu_call *call) {
  return call->round == 0 ? 1 : 0;
}

static void list_tokens(const wt_cpu_call *call, int tile, float *scratch) {
  gathered *tokens = gathered_of(call);
  const float *mask = wt_in(call, MASK);
  tokens->count = 0;
  for (int place = 0; place < all_tokens(call); place++) {
    ((float *)call->out.data)[place] = 0;
    if (target_at(call, place) >= 0 && (!mask || mask[place] != 0)) {
      // The NaN stays for a target out of range, which must not pass unnoticed.
      tokens->tallies[tokens->count++] = (tally){{-INFINITY, 0}, NAN, place};
    }
  }
}

// The chunk's logits go to work memory, which a backward pass has only if it needs them.
static wt_product logit_product(const wt_cpu_call *call) {
  const wt_cpu_tensor *table = &call->in[TABLE];
  const int width = wt_width(&table->shape);
  const wt_range words = chunk_of(call);
  const wt_matrix rows = {table->data, width, 1, wt_weight_type_of(table->dtype)};
  return (wt_product){
      .out = token_count(call) > 0 ? call->work : NULL,
      .left = wt_row_major(hidden_row(call, 0), width),
      .right = wt_transposed(wt_matrix_from(rows, words.first, 0)),
      .size = {token_count(call), words.count, width},
      .stack = 1,
      .is_alone = call->is_alone,
  };
}

static int logit_tiles(const wt_cpu_call *call) {
  const wt_product product = logit_product(call);
  return wt_product_tiles(&product);
}

static void compute_logits(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = logit_product(call);
  wt_product_run(&product, tile, scratch);
}

static int tokens_per_tile(const wt_cpu_call *call) {
  return wt_divide_up(WT_TILE_ELEMENTS, wt_max(chunk_of(call).count, wt_width(&call->in[HIDDEN].shape)));
}

static int token_tiles(const wt_cpu_call *call) {
  return wt_divide_up(token_count(call), tokens_per_tile(call));
}

static wt_range token_tile(const wt_cpu_call *call, int tile) {
  return wt_piece(tile, tokens_per_tile(call), token_count(call));
}

static int gather_tiles(const wt_cpu_call *call) {
  return call->round == 0 ? token_tiles(call) : 0;
}

static void gather(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[HIDDEN].shape);
  const wt_range tokens = token_tile(call, tile);
  for (int i = tokens.first; i < tokens.first + tokens.count; i++) {
    wt_copy_strided(hidden_row(call, i), 1, wt_in(call, HIDDEN) + gathered_of(call)->tallies[i].place * width, 1,
                    width);
  }
}

// The part of the sum of exponentials that `part` stands for, as a multiple of e^largest.
static float sum_beside(wt_softmax_scale part, float largest) {
  return expf(part.largest - largest + part.log_sum);
}

// Takes a chunk into the token's tally, and returns the share of the probability that earlier chunks still have.
static float take_in(tally *token, wt_softmax_scale chunk) {
  const float largest = fmaxf(token->scale.largest, chunk.largest);
  const float earlier = sum_beside(token->scale, largest);
  const float sum = earlier + sum_beside(chunk, largest);
  token->scale = (wt_softmax_scale){largest, logf(sum)};
  return earlier / sum;
}

// Makes way for this round's part of a mean row.
static void retire_mean(const wt_cpu_call *call, int token, float kept) {
  const int width = wt_width(&call->in[HIDDEN].shape);
  float *earlier = earlier_mean(call, token);
  if (call->round == 0) {
    wt_fill_rows(earlier, 1, 0, NULL, width);
  } else {
    wt_add_scaled(earlier, latest_mean(call, token), 1, width);
    wt_scale(earlier, earlier, kept, width);
  }
}

// Brings each loss up to date, and for the mean rows, turns the logits into probabilities among the words so far.
static void measure(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_range words = chunk_of(call);
  const wt_range tokens = token_tile(call, tile);
  for (int i = tokens.first; i < tokens.first + tokens.count; i++) {
    float *logits = (float *)call->work + i * words.count;
    tally *token = &gathered_of(call)->tallies[i];
    const int target = target_at(call, token->place);
    if (target >= words.first && target < words.first + words.count) {
      token->target_logit = logits[target - words.first];
    }
    const float kept = take_in(token, wt_softmax_measure(logits, words.count));
    ((float *)call->out.data)[token->place] = token->scale.log_sum - (token->target_logit - token->scale.largest);
    if (call->node->wants_gradient[HIDDEN]) {
      wt_softmax_apply(logits, logits, token->scale, 1, words.count);
      retire_mean(call, i, kept);
    }
  }
}

static wt_product mean_product(const wt_cpu_call *call) {
  const wt_product logits = logit_product(call);
  const bool is_wanted = logits.out && call->node->wants_gradient[HIDDEN];
  return wt_product_left_gradient(&logits, call->work, is_wanted ? latest_mean(call, 0) : NULL);
}

static int mean_tiles(const wt_cpu_call *call) {
  const wt_product product = mean_product(call);
  return wt_product_tiles(&product);
}

static void compute_means(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = mean_product(call);
  wt_product_run(&product, tile, scratch);
}

// Tokens without a target get no gradient, and if there are only those, neither does the table.
static int cleared_input(const wt_cpu_call *call, int tile) {
  return tile < wt_element_tiles(&call->in[HIDDEN].shape) ? HIDDEN : TABLE;
}

static int clear_tiles(const wt_cpu_call *call) {
  const int of_table = token_count(call) == 0 ? wt_element_tiles(&call->in[TABLE].shape) : 0;
  return call->round == 0 ? wt_element_tiles(&call->in[HIDDEN].shape) + of_table : 0;
}

static void clear(const wt_cpu_call *call, int tile, float *scratch) {
  const int input = cleared_input(call, tile);
  const int earlier_tiles = input == TABLE ? wt_element_tiles(&call->in[HIDDEN].shape) : 0;
  const wt_range run = wt_element_tile(&call->in[input].shape, tile - earlier_tiles);
  if (call->d_in[input]) {
    wt_fill_rows(call->d_in[input] + run.first, 1, 0, NULL, run.count);
  }
}

// Gives the gradient of `hidden` in the first round, and in each turns the chunk's logits into their gradient.
static void differentiate(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[HIDDEN].shape);
  const wt_range words = chunk_of(call);
  const wt_range tokens = token_tile(call, tile);
  for (int i = tokens.first; i < tokens.first + tokens.count; i++) {
    const tally *token = &gathered_of(call)->tallies[i];
    const int target = wt_min(target_at(call, token->place), vocabulary(call) - 1);
    const float d_loss = call->d_out[token->place];
    if (call->d_in[HIDDEN] && call->round == 0) {
      float *d_hidden = call->d_in[HIDDEN] + token->place * width;
      wt_scale(d_hidden, earlier_mean(call, i), d_loss, width);
      wt_add_scaled(d_hidden, latest_mean(call, i), d_loss, width);
      wt_add_weights(d_hidden, &call->in[TABLE], target * width, -d_loss, width);
    }
    if (call->d_in[TABLE]) {
      float *logits = (float *)call->work + i * words.count;
      wt_softmax_apply(logits, logits, token->scale, d_loss, words.count);
      if (target >= words.first && target < words.first + words.count) {
        logits[target - words.first] -= d_loss;
      }
    }
  }
}

static wt_product table_product(const wt_cpu_call *call) {
  const int width = wt_width(&call->in[HIDDEN].shape);
  const wt_range words = chunk_of(call);
  return (wt_product){
      .out = call->d_in[TABLE] && token_count(call) > 0 ? call->d_in[TABLE] + words.first * width : NULL,
      .left = wt_transposed(wt_row_major(call->work, words.count)),
      .right = wt_row_major(hidden_row(call, 0), width),
      .size = {words.count, width, token_count(call)},
      .stack = 1,
      .is_alone = call->is_alone,
  };
}

static int table_tiles(const wt_cpu_call *call) {
  const wt_product product = table_product(call);
  return wt_product_tiles(&product);
}

static void table_gradient(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = table_product(call);
  wt_product_run(&product, tile, scratch);
}

const wt_cpu_op WT_CPU_VOCABULARY_LOSS = {
    .rules = &WT_VOCABULARY_LOSS_RULES,
    .schedule = schedule,
    .forward = {{first_round_tile, list_tokens},
                {gather_tiles, gather},
                {logit_tiles, compute_logits},
                {token_tiles, measure},
                {mean_tiles, compute_means}},
    .backward = {{clear_tiles, clear},
                 {logit_tiles, compute_logits},
                 {token_tiles, differentiate},
                 {table_tiles, table_gradient}},
};
