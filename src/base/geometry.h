// Which pixels of a channels-last image are read: windows, resizing and padding. Ops and kernels share these.
#pragma once

#include "base/integers.h"

// Along one axis, tap t of output position o reads the source at origin + o * stride + t * dilation.
typedef struct {
  int source;
  int output;
  int taps;
  int stride;
  int dilation; // negative when a convolution is run backwards
  int origin;
} wt_window_axis;

typedef struct {
  wt_window_axis y;
  wt_window_axis x;
  int channels; // that are read at each tap: fewer than a pixel has, for one group of several
} wt_window;

static inline int wt_window_source(const wt_window_axis *axis, int output, int tap) {
  return axis->origin + output * axis->stride + tap * axis->dilation;
}

typedef enum {
  WT_PAD_CONSTANT,
  WT_PAD_REFLECT,   // mirrors about the edge pixel
  WT_PAD_SYMMETRIC, // mirrors about the edge, which repeats that pixel
} wt_pad_mode;

// Position p of the resized image samples the stored one at (p + shift) * scale + offset.
typedef struct {
  int stored;
  int resized;
  int before; // padding
  int resampled;
  float shift;
  float scale;
  float offset;
} wt_resampling_axis;

// A stored image, read as if it had been resized and then padded.
typedef struct {
  wt_resampling_axis y;
  wt_resampling_axis x;
  bool is_nearest;
  wt_pad_mode mode;
  float fill;
  int pixel_stride; // floats from one stored pixel to the next
} wt_resampling;

// Resampling that changes nothing.
static inline wt_resampling wt_identity_resampling(int height, int width, int pixel_stride) {
  return (wt_resampling){.y = {height, height, 0, height}, .x = {width, width, 0, width}, .pixel_stride = pixel_stride};
}

static inline bool wt_resampling_resizes(const wt_resampling *resampling) {
  return resampling->y.resized != resampling->y.stored || resampling->x.resized != resampling->x.stored;
}

static inline bool wt_resampling_is_identity(const wt_resampling *resampling) {
  return !wt_resampling_resizes(resampling) && resampling->y.resampled == resampling->y.stored &&
         resampling->x.resampled == resampling->x.stored;
}

static inline int wt_resampling_image_size(const wt_resampling *resampling) {
  return resampling->y.stored * resampling->x.stored * resampling->pixel_stride;
}
