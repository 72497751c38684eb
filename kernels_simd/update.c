#include "kernels_simd/update.h"

#include "base/integers.h"
#include "kernels_simd/simd.h"
#include "kernels_simd/vector.h"

enum {
  ADAM_RUN = 128
};

void wt_sgd_update(float *weights, float *velocity, const float *gradient, wt_sgd_step step, int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 weight = load_up_to(weights + i, left);
    f32x4 direction = load_up_to(gradient + i, left) * step.gradient_scale + weight * step.weight_decay;
    if (velocity) {
      const f32x4 speed = flush_tiny(load_up_to(velocity + i, left) * step.momentum + direction);
      store_up_to(velocity + i, speed, left);
      direction = step.nesterov ? direction + speed * step.momentum : speed;
    }
    store_up_to(weights + i, weight - direction * step.learning_rate, left);
  }
}

// `is_plain` says that the step neither scales the gradient nor decays the weights.
__attribute__((always_inline)) static inline void adam_update(float *weights, float *means, float *variances,
                                                              const float *gradient, wt_adam_step step, bool is_plain,
                                                              int count) {
  const f32x4 weight = load_up_to(weights, count);
  const f32x4 given = load_up_to(gradient, count);
  const f32x4 slope = is_plain ? given : given * step.gradient_scale + weight * step.weight_decay;
  f32x4 mean = load_up_to(means, count);
  f32x4 variance = load_up_to(variances, count);
  mean = flush_tiny(multiply_add(slope - mean, splat(step.one_minus_beta1), mean));
  variance = flush_tiny_positive(multiply_add(slope * slope - variance, splat(step.one_minus_beta2), variance));
  store_up_to(means, mean, count);
  store_up_to(variances, variance, count);
  const f32x4 deviation = multiply_add(square_root(variance), splat(step.deviation_correction), splat(step.epsilon));
  store_up_to(weights, (is_plain ? weight : weight * step.shrink) - mean * step.step_size / deviation, count);
}

// Whether no gradient has reached a run yet, as with the words of a vocabulary that the data lacks.
static inline bool is_untouched(const float *means, const float *variances, const float *gradient) {
  for (int i = 0; i < ADAM_RUN; i += LANES) {
    if (has_any_bit((u32x4)load(means + i) | (u32x4)load(variances + i) | (u32x4)load(gradient + i))) {
      return false;
    }
  }
  return true;
}

void wt_adam_update(float *weights, float *means, float *variances, const float *gradient, wt_adam_step step,
                    int count) {
  const bool is_plain = step.gradient_scale == 1 && step.weight_decay == 0 && step.shrink == 1;
  int i = 0;
  while (i + LANES <= count) {
    if (step.weight_decay == 0 && i + ADAM_RUN <= count && is_untouched(means + i, variances + i, gradient + i)) {
      wt_scale(weights + i, weights + i, step.shrink, step.shrink == 1 ? 0 : ADAM_RUN);
      i += ADAM_RUN;
      continue;
    }
    const int end = wt_min(i + ADAM_RUN, count);
    for (; is_plain && i + LANES <= end; i += LANES) {
      adam_update(weights + i, means + i, variances + i, gradient + i, step, true, LANES);
    }
    for (; i + LANES <= end; i += LANES) {
      adam_update(weights + i, means + i, variances + i, gradient + i, step, false, LANES);
    }
  }
  if (i < count) {
    adam_update(weights + i, means + i, variances + i, gradient + i, step, false, count - i);
  }
}

void wt_rms_update(float *weights, float *squares, float *velocity, const float *gradient, wt_rms_step step,
                   int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 weight = load_up_to(weights + i, left);
    const f32x4 slope = load_up_to(gradient + i, left) * step.gradient_scale + weight * step.weight_decay;
    const f32x4 sum =
        flush_tiny_positive(load_up_to(squares + i, left) * step.old_share + slope * slope * step.new_share);
    store_up_to(squares + i, sum, left);
    f32x4 direction = slope / (square_root(sum + step.under_root) + step.epsilon);
    if (velocity) {
      direction = flush_tiny(load_up_to(velocity + i, left) * step.momentum + direction);
      store_up_to(velocity + i, direction, left);
    }
    store_up_to(weights + i, weight - direction * step.learning_rate, left);
  }
}

void wt_add_difference(float *out, const float *a, const float *b, float factor, int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 difference = load_up_to(a + i, left) - load_up_to(b + i, left);
    store_up_to(out + i, load_up_to(out + i, left) + difference * factor, left);
  }
}
