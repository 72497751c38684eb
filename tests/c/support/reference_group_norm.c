#include "tests/c/support/reference_group_norm.h"

#include <math.h>

// The mean of (value - centre) ^ power, over `width` channels of each row.
static double context(const double *values, int rows, int channels, int width, double centre, int power) {
  double sum = 0;
  for (int row = 0; row < rows; row++) {
    for (int c = 0; c < width; c++) {
      const double distance = values[row * channels + c] - centre;
      sum += power == 1 ? distance : distance * distance;
    }
  }
  return sum / rows / width;
}

void reference_group_norm(double *out, const double *const *in, const wt_call *call) {
  const int channels = wt_width(&call->out.shape);
  const int rows = wt_sample_size(&call->out.shape) / channels;
  const int groups = (int)wt_attribute_value(call, "groups");
  const int width = groups == 0 ? 1 : channels / groups;

  for (int sample = 0; sample < wt_batch(&call->out.shape); sample++) {
    for (int first = 0; first < channels; first += width) {
      const double *group = in[0] + sample * rows * channels + first;
      const double mean = context(group, rows, channels, width, 0, 1);
      const double deviation =
          sqrt(context(group, rows, channels, width, mean, 2) + wt_attribute_value(call, "epsilon"));
      for (int i = 0; i < rows * width; i++) {
        const int c = first + i % width;
        const int place = (sample * rows + i / width) * channels + c;
        const double weight = call->input_count > 1 ? in[1][c] : 1;
        const double bias = call->input_count > 2 ? in[2][c] : 0;
        out[place] = (in[0][place] - mean) / deviation * weight + bias;
      }
    }
  }
}
