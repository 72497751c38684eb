// Lenses, for the resize and pad ops and for the convolutions that take those over.
#pragma once

#include "kernels_simd/lens.h"
#include "ops/op.h"

// The lens of the call's resizing and padding, over its first input, and the shape that it shows.
bool wt_lens_rule(const wt_call *call, wt_lens *lens, wt_shape *seen, wt_status *status);

// A stored pixel's gradient is the sum of those that were seen of it. So a tile takes a block of stored pixels, and has
// the gradient of each seen area that touches the block spread over it. Mirrors make for up to nine such areas.
typedef struct {
  const wt_lens *lens;
  float *d_images;
  int batch;
  int groups;      // no tile has channels of two
  int seen_pixels; // about how many a tile should work through
  int widest;      // the most channels in a tile, a multiple of 8
  // Spreads the gradient of an area of one image over the target, whose first channel is given.
  void (*spread)(const void *context, const wt_lens_target *target, int image, int channel, wt_area seen,
                 float *scratch);
  const void *context;
} wt_lens_gradient;

int wt_lens_gradient_tiles(const wt_lens_gradient *gradient);
void wt_lens_gradient_run(const wt_lens_gradient *gradient, int tile, float *scratch);
