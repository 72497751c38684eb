// What attention does between its matrix products, one query's row of scores at a time.
//
// What a row holds for keys that the query does not see is ignored, and it is filled up with zeros to `width`.
#pragma once

enum {
  WT_SHARE_UNIT = 4 // rows are read and written in whole vectors
};

// Which keys a query sees: those among the first `count`, but for the first `forgotten`, whose mask, unless it is NULL,
// is not zero.
typedef struct {
  const float *mask;
  int count;
  int forgotten;
} wt_visible_keys;

// A softmax over the keys so far. A key's share is e^(score - largest), and its probability is that over `sum`.
typedef struct {
  float largest;
  float sum;
} wt_share_tally;

// Turns scores, times `scale`, into shares, and takes them into the tally. Returns the factor by which that has shrunk
// the earlier shares.
float wt_attention_shares(float *scores, wt_visible_keys visible, float scale, wt_share_tally *tally, int width);

// What the backward pass knows of a row.
typedef struct {
  const float *shares;
  const float *dropped; // the same after dropout
  int count;            // of either, filled up with zeros to whole vectors
  float inverse_sum;
  float scale;
  float expected; // the mean of the probabilities' gradient over the whole row, weighted by them
} wt_share_row;

// Gives the probabilities after dropout, and turns the gradient of those into that of the scores. `probabilities` may
// be the shares.
void wt_attention_shares_backward(float *gradient, float *probabilities, const wt_share_row *row, int width);

// Turns each pair (in[i], in[i + half]) of each head by its own angle. `out` may be `in`.
void wt_rotate_halves(float *out, const float *in, const float *cosines, const float *sines, int heads, int half);
