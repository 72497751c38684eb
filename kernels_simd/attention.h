// What attention does between its matrix products, one query's row of scores at a time.
//
// Rows are `width` long, a multiple of four. What they hold for keys that the query does not see is ignored.
#pragma once

// Which keys a query sees: those among the first `count` whose mask, unless it is NULL, is not zero.
typedef struct {
  const float *mask;
  int count;
} wt_sight;

// scores = softmax(scores * scale). Returns the log of the sum of exponentials, or infinity, with a row of zeros, if
// the query sees nothing.
float wt_attention_softmax(float *scores, wt_sight sight, float scale, int width);
// Gives the same probabilities for any part of the row, from what that returned.
void wt_attention_recall(float *scores, wt_sight sight, float scale, float log_sum, int width);
// Turns the gradient of the probabilities into that of the scores. `expected` is its mean over the whole row, weighted
// by the probabilities.
void wt_attention_score_gradient(float *gradient, const float *probabilities, float expected, float scale, int width);

// Turns each pair (in[i], in[i + half]) of each head by its own angle. `out` may be `in`.
void wt_rotate_halves(float *out, const float *in, const float *cosines, const float *sines, int heads, int half);
