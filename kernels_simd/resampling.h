// Reading a resampled image a pixel at a time, and taking its gradient back. The whole of it never exists.
#pragma once

#include "base/geometry.h"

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
