#include "tests/c/support/reference_resampling.h"

#include "ops/families.h"

#include <math.h>

// What a position of the input counts for in a position of the output, along one axis.
static double resized_share(const wt_call *call, int axis, int to, int from) {
  const int source = call->in[0].shape.dims[axis];
  const int size = call->out.shape.dims[axis];
  const bool aligns = wt_attribute_or(call, "alignCorners", 0) != 0;
  if (wt_attribute_or(call, "nearest", 0) != 0) {
    // Single precision is part of the definition, since it settles ties.
    const float nearest = aligns ? roundf((float)to * ((float)(source - 1) / (float)wt_max(size - 1, 1)))
                                 : floorf((float)to * ((float)source / (float)size));
    return from == wt_min((int)nearest, source - 1);
  }
  const double exact = aligns ? to * (source - 1.0) / wt_max(size - 1, 1) : (to + 0.5) * source / size - 0.5;
  return fmax(0, 1 - fabs(fmin(fmax(exact, 0), source - 1) - from));
}

static double padded_share(const wt_call *call, int axis, int to, int from) {
  const int source = call->in[0].shape.dims[axis];
  const int at = to - (int)wt_attribute_find(call, "padding")->values[2 * axis];
  const int mode = (int)wt_attribute_or(call, "mode", WT_PAD_CONSTANT);
  if (mode == WT_PAD_CONSTANT || (at >= 0 && at < source)) {
    return at == from;
  }
  const double overhang = mode == WT_PAD_SYMMETRIC ? 0.5 : 0;
  const double mirror = at < 0 ? -overhang : source - 1 + overhang;
  return at + from == 2 * mirror;
}

void reference_resampling(double *out, const double *const *in, const wt_call *call) {
  double (*share)(const wt_call *, int, int, int) = call->op->variant == WT_RESIZE ? resized_share : padded_share;
  const int *source = call->in[0].shape.dims;
  const int *size = call->out.shape.dims;
  const int channels = size[2];
  for (int pixel = 0; pixel < wt_rows(&call->out.shape); pixel++, out += channels) {
    const double *image = in[0] + pixel / size[1] / size[0] * wt_sample_size(&call->in[0].shape);
    bool is_filled = true;
    for (int c = 0; c < channels; c++) {
      out[c] = 0;
    }
    for (int y = 0; y < source[0]; y++) {
      const double down = share(call, 0, pixel / size[1] % size[0], y);
      for (int x = 0; down > 0 && x < source[1]; x++) {
        const double across = share(call, 1, pixel % size[1], x);
        is_filled = is_filled && across == 0;
        for (int c = 0; across > 0 && c < channels; c++) {
          out[c] += down * across * image[(y * source[1] + x) * channels + c];
        }
      }
    }
    for (int c = 0; is_filled && c < channels; c++) {
      out[c] = wt_attribute_or(call, "value", 0);
    }
  }
}
