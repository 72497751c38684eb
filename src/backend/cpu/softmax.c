// Softmax, its cross-entropy and the class match, a row at a time.
#include "backend/cpu/op.h"
#include "kernels_simd/vector.h"

#include <math.h>

enum {
  LOGITS,
  TARGET
};

static int row_tiles(const wt_cpu_call *call) {
  return wt_row_tiles(&call->in[LOGITS].shape);
}

static void softmax_forward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->out.shape);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *logits = wt_in(call, LOGITS) + row * width;
    wt_softmax_apply((float *)call->out.data + row * width, logits, wt_softmax_measure(logits, width), 1, width);
  }
}

static void softmax_backward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->out.shape);
  const wt_range rows = wt_row_tile(&call->out.shape, tile);
  for (int at = rows.first * width; at < (rows.first + rows.count) * width; at += width) {
    wt_softmax_backward(call->d_in[LOGITS] + at, call->d_out + at, (const float *)call->out.data + at, width);
  }
}

const wt_cpu_op WT_CPU_SOFTMAX = {
    .rules = &WT_SOFTMAX_RULES,
    .in_place = WT_INPUT(LOGITS),
    .gradient_in_place = WT_INPUT(LOGITS),
    .forward = {{row_tiles, softmax_forward}},
    .backward = {{row_tiles, softmax_backward}},
};

static bool has_indices(const wt_cpu_call *call) {
  return call->in[TARGET].dtype == WT_INT32;
}

static void cross_entropy_schedule(const wt_cpu_call *call, wt_op_schedule *needs) {
  needs->saved_bytes = (double)wt_rows(&call->in[LOGITS].shape) * sizeof(wt_softmax_scale);
}

// Gives -1 for a label out of range, which only a label that is computed can be.
static int label_at(const wt_cpu_call *call, int row) {
  const int label = ((const int32_t *)call->in[TARGET].data)[row];
  return label >= 0 && label < wt_width(&call->in[LOGITS].shape) ? label : -1;
}

static float negative_log_probability(float logit, wt_softmax_scale scale) {
  return scale.log_sum - (logit - scale.largest);
}

static float cross_entropy(const float *logits, const float *distribution, wt_softmax_scale scale, int width) {
  float sum = 0;
  for (int i = 0; i < width; i++) {
    sum += distribution[i] != 0 ? distribution[i] * negative_log_probability(logits[i], scale) : 0;
  }
  return sum;
}

static void cross_entropy_forward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[LOGITS].shape);
  const wt_range rows = wt_row_tile(&call->in[LOGITS].shape, tile);
  wt_softmax_scale *scales = call->saved;
  float *losses = call->out.data;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *logits = wt_in(call, LOGITS) + row * width;
    scales[row] = wt_softmax_measure(logits, width);
    if (has_indices(call)) {
      losses[row] = label_at(call, row) < 0 ? NAN : negative_log_probability(logits[label_at(call, row)], scales[row]);
    } else {
      losses[row] = cross_entropy(logits, wt_in(call, TARGET) + row * width, scales[row], width);
    }
  }
}

static void cross_entropy_backward(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[LOGITS].shape);
  const wt_range rows = wt_row_tile(&call->in[LOGITS].shape, tile);
  const wt_softmax_scale *scales = call->saved;
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const float *logits = wt_in(call, LOGITS) + row * width;
    float *d_logits = call->d_in[LOGITS] + row * width;
    const float d_loss = call->d_out[row];
    if (has_indices(call)) {
      wt_softmax_apply(d_logits, logits, scales[row], d_loss, width);
      d_logits[wt_max(label_at(call, row), 0)] -= d_loss;
    } else {
      const float *distribution = wt_in(call, TARGET) + row * width;
      wt_softmax_apply(d_logits, logits, scales[row], d_loss * wt_sum(distribution, width), width);
      wt_add_scaled(d_logits, distribution, -d_loss, width);
    }
  }
}

const wt_cpu_op WT_CPU_CROSS_ENTROPY = {
    .rules = &WT_CROSS_ENTROPY_RULES,
    .schedule = cross_entropy_schedule,
    .forward = {{row_tiles, cross_entropy_forward}},
    .backward = {{row_tiles, cross_entropy_backward}},
};

static void class_match(const wt_cpu_call *call, int tile, float *scratch) {
  const int width = wt_width(&call->in[LOGITS].shape);
  const wt_range rows = wt_row_tile(&call->in[LOGITS].shape, tile);
  for (int row = rows.first; row < rows.first + rows.count; row++) {
    const int label = has_indices(call) ? label_at(call, row) : wt_argmax(wt_in(call, TARGET) + row * width, width);
    ((float *)call->out.data)[row] = wt_argmax(wt_in(call, LOGITS) + row * width, width) == label ? 1 : 0;
  }
}

const wt_cpu_op WT_CPU_CLASS_MATCH = {
    .rules = &WT_CLASS_MATCH_RULES,
    .forward = {{row_tiles, class_match}},
};
