#include "train/optimizer.h"

#include "kernels_simd/update.h"
#include "kernels_simd/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
  SEGMENT_VALUES = WT_TILE_ELEMENTS
};

wt_optimizer *wt_optimizer_create(wt_store *store, wt_optimizer_type type, wt_status *status) {
  wt_optimizer *optimizer = wt_allocate(sizeof *optimizer, "the optimizer", status);
  if (!optimizer) {
    return NULL;
  }
  optimizer->store = store;
  optimizer->type = type;
  int capacity = 0;
  for (int i = 0; i < store->count; i++) {
    wt_parameter *parameter = store->parameters[i];
    const int size = wt_parameter_is_trainable(parameter) && !parameter->is_state ? wt_elements(&parameter->shape) : 0;
    for (int first = 0; first < size; first += SEGMENT_VALUES) {
      if (!wt_reserve((void *)&optimizer->segments, &capacity, optimizer->segment_count + 1, sizeof(wt_segment),
                      status)) {
        wt_optimizer_destroy(optimizer);
        return NULL;
      }
      const int count = wt_min(SEGMENT_VALUES, size - first);
      optimizer->segments[optimizer->segment_count++] = (wt_segment){parameter, first, count, optimizer->values};
      optimizer->values += count;
    }
  }
  return optimizer;
}

void wt_optimizer_destroy(wt_optimizer *optimizer) {
  if (optimizer) {
    free(optimizer->segments);
    free(optimizer->moments[0]);
    free(optimizer->moments[1]);
  }
  free(optimizer);
}

static int moment_count(const wt_optimizer *optimizer) {
  if (optimizer->type != WT_SGD) {
    return 2;
  }
  return optimizer->options.momentum != 0 ? 1 : 0;
}

static void clear_segment(void *context, int tile, float *scratch) {
  const wt_optimizer *optimizer = context;
  const wt_segment *segment = &optimizer->segments[tile];
  for (int i = 0; i < 2 && optimizer->moments[i]; i++) {
    wt_fill_rows(optimizer->moments[i] + segment->offset, 1, 0, NULL, segment->count);
  }
}

static bool is_decay(double beta) {
  return beta >= 0 && beta < 1;
}

bool wt_optimizer_configure(wt_optimizer *optimizer, const wt_optimizer_options *options, wt_status *status) {
  // An update is never undone, so whatever would make it divide by zero is refused here.
  if (optimizer->type != WT_SGD &&
      !(is_decay(options->beta1) && is_decay(options->beta2) && (float)options->epsilon > 0)) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "Adam needs betas from 0 up to 1, and an epsilon above 0.");
  }
  optimizer->options = *options;
  for (int i = 0; i < moment_count(optimizer); i++) {
    if (!optimizer->moments[i]) {
      optimizer->moments[i] = wt_allocate_tensor((double)optimizer->values * sizeof(float), "the optimizer", status);
      optimizer->clearing = (wt_job){clear_segment, optimizer, optimizer->segment_count, 0};
    }
    if (!optimizer->moments[i]) {
      return false;
    }
  }
  return true;
}

void wt_optimizer_take_gradients(wt_optimizer *optimizer, const wt_program *program) {
  const float *gradient = NULL;
  for (int i = 0; i < optimizer->segment_count; i++) {
    wt_segment *segment = &optimizer->segments[i];
    if (segment->first == 0) {
      gradient = wt_program_gradient(program, segment->parameter);
    }
    segment->gradient = gradient ? gradient + segment->first : NULL;
  }
}

static void accumulate_segment(void *context, int tile, float *scratch) {
  const wt_optimizer *optimizer = context;
  wt_segment *segment = &optimizer->segments[tile];
  float *sums = optimizer->sums + segment->offset;
  if (!segment->gradient) {
    return;
  }
  if (optimizer->starts_sums) {
    wt_copy_strided(sums, 1, segment->gradient, 1, segment->count);
  } else {
    wt_sum_rows(sums, segment->gradient, 1, 0, segment->count);
  }
  segment->gradient = sums;
}

wt_job wt_optimizer_accumulate(wt_optimizer *optimizer, float *sums, bool starts_sums) {
  optimizer->sums = sums;
  optimizer->starts_sums = starts_sums;
  return (wt_job){accumulate_segment, optimizer, optimizer->segment_count, 0};
}

static void measure_segment(void *context, int tile, float *scratch) {
  wt_segment *segment = &((wt_optimizer *)context)->segments[tile];
  segment->squares = segment->gradient ? wt_dot(segment->gradient, segment->gradient, segment->count) : 0;
}

wt_job wt_optimizer_measure(wt_optimizer *optimizer) {
  return (wt_job){measure_segment, optimizer, optimizer->segment_count, 0};
}

double wt_optimizer_norm(const wt_optimizer *optimizer) {
  double squares = 0;
  for (int i = 0; i < optimizer->segment_count; i++) {
    squares += optimizer->segments[i].squares;
  }
  return sqrt(squares);
}

static void update_segment(void *context, int tile, float *scratch) {
  const wt_optimizer *optimizer = context;
  const wt_segment *segment = &optimizer->segments[tile];
  if (!segment->gradient) {
    return;
  }
  const wt_optimizer_options *options = &optimizer->options;
  const double learning_rate = optimizer->learning_rate * segment->parameter->rate;
  float *weights = (float *)segment->parameter->data + segment->first;
  if (optimizer->type == WT_SGD) {
    const wt_sgd_step step = {
        .gradient_scale = (float)optimizer->gradient_scale,
        .weight_decay = (float)(options->weight_decay + segment->parameter->decay),
        .learning_rate = (float)learning_rate,
        .momentum = (float)options->momentum,
        .nesterov = options->nesterov,
    };
    float *velocity = options->momentum != 0 ? optimizer->moments[0] + segment->offset : NULL;
    wt_sgd_update(weights, velocity, segment->gradient, step, segment->count);
    return;
  }
  const bool decoupled = optimizer->type == WT_ADAMW;
  const double correction = 1 / sqrt(1 - pow(options->beta2, optimizer->updates));
  const wt_adam_step step = {
      .gradient_scale = (float)optimizer->gradient_scale,
      .weight_decay = (float)((decoupled ? 0 : options->weight_decay) + segment->parameter->decay),
      .shrink = (float)(decoupled ? 1 - learning_rate * options->weight_decay : 1),
      .one_minus_beta1 = (float)(1 - options->beta1),
      .one_minus_beta2 = (float)(1 - options->beta2),
      .step_size = (float)(learning_rate / (1 - pow(options->beta1, optimizer->updates))),
      .deviation_correction = (float)correction,
      .epsilon = (float)(options->epsilon * (options->epsilon_hat ? correction : 1)),
  };
  wt_adam_update(weights, optimizer->moments[0] + segment->offset, optimizer->moments[1] + segment->offset,
                 segment->gradient, step, segment->count);
}

wt_job wt_optimizer_update(wt_optimizer *optimizer, double learning_rate, double gradient_scale) {
  optimizer->updates++;
  optimizer->learning_rate = learning_rate;
  optimizer->gradient_scale = gradient_scale;
  return (wt_job){update_segment, optimizer, optimizer->segment_count, 0};
}
