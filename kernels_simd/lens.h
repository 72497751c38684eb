// A lens shows a stored image as if it had been resized and then padded. The image that is seen exists only a pixel at
// a time. Images are channels-last.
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
  int seen;
  float shift;
  float scale;
  float offset;
} wt_lens_axis;

typedef struct {
  wt_lens_axis y;
  wt_lens_axis x;
  bool is_nearest;
  wt_pad_mode mode;
  float fill;
  int pixel_stride; // floats from one stored pixel to the next
} wt_lens;

// What stands for a stored position where there is none.
enum {
  WT_FILLED = -1, // in constant padding
  WT_UNSEEN = -2, // outside the seen image, where a window finds zeros
};

// The stored positions behind a seen one. They are the same unless the second has a share.
typedef struct {
  int first;
  int second;
  float share;
} wt_blend;

wt_blend wt_lens_blend(const wt_lens *lens, const wt_lens_axis *axis, int seen);

// Gives `count` channels of a seen pixel: where they lie in the image if it has them as they are, or else in `room`.
const float *wt_lens_pixel(float *room, const float *image, const wt_lens *lens, wt_blend y, wt_blend x, int count);

// The part of one stored image's gradient that a tile may write.
typedef struct {
  const wt_lens *lens;
  float *d_image; // at the first of the channels
  int channels;
  wt_area area;
} wt_lens_target;

// Adds the gradient of a seen pixel to the stored ones behind it, as far as those are the target's.
void wt_lens_spread(const wt_lens_target *target, const float *d_pixel, wt_blend y, wt_blend x);

// A lens that changes nothing.
static inline wt_lens wt_clear_lens(int height, int width, int pixel_stride) {
  return (wt_lens){.y = {height, height, 0, height}, .x = {width, width, 0, width}, .pixel_stride = pixel_stride};
}

static inline bool wt_lens_resizes(const wt_lens *lens) {
  return lens->y.resized != lens->y.stored || lens->x.resized != lens->x.stored;
}

static inline bool wt_lens_is_clear(const wt_lens *lens) {
  return !wt_lens_resizes(lens) && lens->y.seen == lens->y.stored && lens->x.seen == lens->x.stored;
}

static inline int wt_lens_image_size(const wt_lens *lens) {
  return lens->y.stored * lens->x.stored * lens->pixel_stride;
}
