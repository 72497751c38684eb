#include "kernels_simd/update.h"

#include "kernels_simd/simd.h"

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

void wt_adam_update(float *weights, float *means, float *variances, const float *gradient, wt_adam_step step,
                    int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 weight = load_up_to(weights + i, left);
    const f32x4 slope = load_up_to(gradient + i, left) * step.gradient_scale + weight * step.weight_decay;
    f32x4 mean = load_up_to(means + i, left);
    f32x4 variance = load_up_to(variances + i, left);
    mean = flush_tiny(mean + (slope - mean) * step.one_minus_beta1);
    variance = flush_tiny(variance + (slope * slope - variance) * step.one_minus_beta2);
    store_up_to(means + i, mean, left);
    store_up_to(variances + i, variance, left);
    const f32x4 deviation = square_root(variance) * step.deviation_correction + step.epsilon;
    store_up_to(weights + i, weight * step.shrink - mean * step.step_size / deviation, left);
  }
}
