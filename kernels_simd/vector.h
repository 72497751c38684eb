// Sums, copies and softmax over runs of floats.
#pragma once

// Wasm has no prefetch, so these read a byte of nearly every cache line. The processor has many such reads under way at
// once, but only a few of those that are followed by work. Runs have `bytes` each, and start `stride` bytes apart.
void wt_prefetch_runs(const void *from, int runs, int stride, int bytes);
void wt_prefetch(const float *from, int count);

float wt_sum(const float *in, int count);
float wt_dot(const float *a, const float *b, int count);
// The first of equals.
int wt_argmax(const float *in, int count);

// sums[i] += rows[r * stride + i], for each row in order.
void wt_sum_rows(float *sums, const float *rows, int row_count, int stride, int width);
// The same for the products of two tensors' rows.
void wt_sum_row_products(float *sums, const float *a, const float *b, int row_count, int stride, int width);
// Writes `values` to each row, or zeros if it is NULL.
void wt_fill_rows(float *rows, int row_count, int stride, const float *values, int width);
// Adds `values` to each row.
void wt_add_to_rows(float *rows, int row_count, int stride, const float *values, int width);

// out[i] = in[i] * factor, where the two may be the same.
void wt_scale(float *out, const float *in, float factor, int count);
// out[i] += in[i] * factor
void wt_add_scaled(float *out, const float *in, float factor, int count);
// out[i * out_step] = in[i * in_step], bit for bit, so that it serves ids too.
void wt_copy_strided(float *out, int out_step, const float *in, int in_step, int count);

// A long chain of dependent instructions fills a processor's scheduler. So a costly function goes over this many
// values in short stages, of which the exponential is one.
enum {
  WT_STAGED_RUN = 512
};

// values[i] = e^values[i], for whole vectors of exponents from -87 to 88.
void wt_exponentiate(float *values, int count);

// The largest value, and the log of the sum of e^(value - largest). They stay apart since adding them would round away
// a small loss beside large logits.
typedef struct {
  float largest;
  float log_sum;
} wt_softmax_scale;

wt_softmax_scale wt_softmax_measure(const float *in, int count);
// out[i] = factor * softmax(in)[i], with negligible tails zeroed. The two may be the same.
void wt_softmax_apply(float *out, const float *in, wt_softmax_scale scale, float factor, int count);
// `d_in` may be `d_out`.
void wt_softmax_backward(float *d_in, const float *d_out, const float *out, int count);
