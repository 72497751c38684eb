// What attention does between its matrix products, one query's row of scores at a time.
//
// Rows are `width` long, a multiple of four. What they hold for keys that the query does not see is ignored.
#pragma once

// Which keys a query sees: those among the first `count` whose mask, unless it is NULL, is not zero.
typedef struct {
  const float *mask;
  int count;
} wt_visible_keys;

// scores = softmax(scores * scale). Returns the log of the sum of exponentials, or infinity, with a row of zeros, if
// the query sees nothing.
float wt_attention_softmax(float *scores, wt_visible_keys visible, float scale, int width);
// For any part of a row: turns the scores into the same probabilities, given what that returned, and the gradient of
// those into that of the scores. `expected` is the gradient's mean over the whole row, weighted by the probabilities.
void wt_attention_softmax_backward(float *gradient, float *scores, wt_visible_keys visible, float scale, float log_sum,
                                   float expected, int width);

// Turns each pair (in[i], in[i + half]) of each head by its own angle. `out` may be `in`.
void wt_rotate_halves(float *out, const float *in, const float *cosines, const float *sines, int heads, int half);
