// The cross-entropy over a vocabulary.
//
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
  TARGET
};

// As deep as one block of a product, times enough of them that the threads meet rarely.
enum {
  CHUNK = 4 * WT_KC
};

// The saved memory holds one of these for each token, and then the two parts of the mean rows.
typedef struct {
  wt_softmax_scale scale; // of the chunks so far
  float target_logit;
} tally;

static int token_count(const wt_cpu_call *call) {
  return wt_elements(&call->out.shape);
}

static int vocabulary(const wt_cpu_call *call) {
  return call->in[TABLE].shape.dims[0];
}

static void schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  const double tokens = token_count(call);
  const int mean_width = call->node->wants_gradient[HIDDEN] ? 2 * wt_width(&call->in[HIDDEN].shape) : 0;
  needs->saved_bytes = tokens * (sizeof(tally) + mean_width * sizeof(float));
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

static int target_of(const wt_cpu_call *call, int token) {
  return ((const int32_t *)call->in[TARGET].data)[token];
}

// A mean row is the latest chunk's part plus that of the earlier ones. In one running sum over the whole vocabulary,
// the many unlikely words would each be rounded away.
static float *earlier_mean(const wt_cpu_call *call, int token) {
  return (float *)((tally *)call->saved + token_count(call)) + token * wt_width(&call->in[HIDDEN].shape);
}

static float *latest_mean(const wt_cpu_call *call, int token) {
  return earlier_mean(call, token_count(call) + token);
}

// The chunk's logits go to work memory, which a backward pass has only if it needs them.
static wt_product logit_product(const wt_cpu_call *call) {
  const wt_cpu_tensor *table = &call->in[TABLE];
  const int width = wt_width(&table->shape);
  const wt_range words = chunk_of(call);
  const wt_matrix rows = {table->data, width, 1, table->dtype == WT_BFLOAT16};
  return (wt_product){
      .out = call->work,
      .left = wt_row_major(wt_in(call, HIDDEN), width),
      .right = wt_transposed(wt_matrix_from(rows, words.first, 0)),
      .size = {token_count(call), words.count, width},
      .stack = 1,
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
    tally *token = (tally *)call->saved + i;
    const int target = target_of(call, i);
    if (call->round == 0) {
      *token = (tally){{-INFINITY, 0}, NAN}; // a target out of range must not pass unnoticed
    }
    if (target >= words.first && target < words.first + words.count) {
      token->target_logit = logits[target - words.first];
    }
    const float kept = take_in(token, wt_softmax_measure(logits, words.count));
    ((float *)call->out.data)[i] = target < 0 ? 0 : token->scale.log_sum - (token->target_logit - token->scale.largest);
    if (call->node->wants_gradient[HIDDEN]) {
      wt_softmax_apply(logits, logits, token->scale, 1, words.count);
      retire_mean(call, i, kept);
    }
  }
}

static wt_product mean_product(const wt_cpu_call *call) {
  const wt_product logits = logit_product(call);
  return wt_product_left_gradient(&logits, call->work,
                                  call->node->wants_gradient[HIDDEN] ? latest_mean(call, 0) : NULL);
}

static int mean_tiles(const wt_cpu_call *call) {
  const wt_product product = mean_product(call);
  return wt_product_tiles(&product);
}

static void compute_means(const wt_cpu_call *call, int tile, float *scratch) {
  const wt_product product = mean_product(call);
  wt_product_run(&product, tile, scratch);
}

// Gives the gradient of `hidden` in the first round, and in each turns the chunk's logits into their gradient.
static void differentiate(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[HIDDEN].shape);
  const wt_range words = chunk_of(call);
  const wt_range tokens = token_tile(call, tile);
  for (int i = tokens.first; i < tokens.first + tokens.count; i++) {
    const int target = wt_clamp(target_of(call, i), 0, vocabulary(call) - 1);
    const float d_loss = target_of(call, i) < 0 ? 0 : call->d_out[i];
    if (call->d_in[HIDDEN] && call->round == 0) {
      wt_scale(call->d_in[HIDDEN] + i * width, earlier_mean(call, i), d_loss, width);
      wt_add_scaled(call->d_in[HIDDEN] + i * width, latest_mean(call, i), d_loss, width);
      wt_add_weights(call->d_in[HIDDEN] + i * width, &call->in[TABLE], target * width, -d_loss, width);
    }
    if (call->d_in[TABLE]) {
      float *logits = (float *)call->work + i * words.count;
      wt_softmax_apply(logits, logits, ((const tally *)call->saved)[i].scale, d_loss, words.count);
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
      .out = call->d_in[TABLE] ? call->d_in[TABLE] + words.first * width : NULL,
      .left = wt_transposed(wt_row_major(call->work, words.count)),
      .right = wt_row_major(wt_in(call, HIDDEN), width),
      .size = {words.count, width, token_count(call)},
      .stack = 1,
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
    .forward = {{logit_tiles, compute_logits}, {token_tiles, measure}, {mean_tiles, compute_means}},
    .backward = {{logit_tiles, compute_logits}, {token_tiles, differentiate}, {table_tiles, table_gradient}},
};
