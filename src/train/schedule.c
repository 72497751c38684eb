#include "train/optimizer.h"

#include <math.h>

double wt_schedule_factor(const wt_schedule *schedule, int step, int total_steps) {
  if (step < schedule->warmup_steps) {
    return (step + 1.0) / schedule->warmup_steps;
  }
  const double done = step - schedule->warmup_steps;
  const double progress = done / (total_steps - schedule->warmup_steps);
  const double floor_ratio = schedule->final_ratio;
  switch (schedule->type) {
    case WT_CONSTANT:
      return 1;
    case WT_COSINE:
      return floor_ratio + (1 - floor_ratio) * (1 + cosf((float)(3.14159265358979 * progress))) / 2;
    case WT_LINEAR:
      return floor_ratio + (1 - floor_ratio) * (1 - progress);
    case WT_STEPPED:
      return pow(schedule->gamma, floor(done / schedule->step_size));
    case WT_EXPONENTIAL:
      return pow(schedule->gamma, done / schedule->step_size);
  }
  return 1;
}
