// Resampling reads a stored image as if it had been resized and then padded. The resampled image exists only a pixel
// at a time. Images are channels-last.
#pragma once

#include "kernels_simd/integers.h"

#include <stdbool.h>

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

typedef struct {
  wt_resampling_axis y;
  wt_resampling_axis x;
  bool is_nearest;
  wt_pad_mode mode;
  float fill;
  int pixel_stride; // floats from one stored pixel to the next
} wt_resampling;

// What stands for a stored position where there is none.
enum {
  WT_FILLED = -1,  // in constant padding
  WT_OUTSIDE = -2, // outside the resampled image, where a window finds zeros
};

// The stored positions behind a resampled one. They are the same unless the second has a share.
typedef struct {
  int first;
  int second;
  float share;
} wt_blend;

wt_blend wt_resampling_blend(const wt_resampling *resampling, const wt_resampling_axis *axis, int resampled);

// Gives `count` channels of a resampled pixel: where they lie in the image if it has them as they are, or else in
// `room`.
const float *wt_resampling_pixel(float *room, const float *image, const wt_resampling *resampling, wt_blend y,
                                 wt_blend x, int count);

// The part of one stored image's gradient that a tile may write.
typedef struct {
  const wt_resampling *resampling;
  float *d_image; // at the first of the channels
  int channels;
  wt_area area;
} wt_resampling_target;

// Adds the gradient of a resampled pixel to the stored ones behind it, as far as those are the target's.
void wt_resampling_spread(const wt_resampling_target *target, const float *d_pixel, wt_blend y, wt_blend x);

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
