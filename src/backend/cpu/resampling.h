// The gradient of resampling, for the resize and pad ops and for the convolutions that take those over.
#pragma once

#include "backend/cpu/op.h"
#include "kernels_simd/resampling.h"

// A stored pixel's gradient is the sum of those of the pixels made from it. So a tile takes a block of stored pixels,
// and has the gradient of each resampled area that touches the block spread over it. Mirrors make for up to nine such
// areas.
typedef struct {
  const wt_resampling *resampling;
  float *d_images;
  int batch;
  int groups;           // no tile has channels of two
  int resampled_pixels; // about how many a tile should work through
  int widest;           // the most channels in a tile, a multiple of 8
  // Spreads the gradient of an area of one image over the target, whose first channel is given.
  void (*spread)(const void *context, const wt_resampling_target *target, int image, int channel, wt_area resampled,
                 float *scratch);
  const void *context;
} wt_resampling_gradient;

int wt_resampling_gradient_tiles(const wt_resampling_gradient *gradient);
void wt_resampling_gradient_run(const wt_resampling_gradient *gradient, int tile, float *scratch);
