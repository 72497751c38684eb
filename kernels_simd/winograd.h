// The transforms of Winograd's F(2 x 2, 3 x 3), after Lavin and Gray. A quad of 2 x 2 outputs reads a patch of 4 x 4
// pixels. Patch and kernel each become 16 points, which multiply one by one: 16 products for the direct algorithm's 36.
// Larger quads would save more, but lose a digit of precision.
//
// The points of patches, quads and their products lie WT_POINT_STRIDE floats apart, and are written and read in whole
// vectors.
#pragma once

#include "kernels_simd/gemm.h"
#include "kernels_simd/window.h"

enum {
  WT_POINTS = 16,
  WT_POINT_STRIDE = 697 * 16, // an odd number of cache lines, so that the points share no cache set
  WT_PATCH_ROOM = WT_POINTS * WT_KC,
};

// A quad's first pixel, in a window's output.
typedef struct {
  int image;
  int y;
  int x;
} wt_quad;

static inline int wt_quads_in(const wt_window *window) {
  return (window->y.output + 1) / 2 * ((window->x.output + 1) / 2);
}

// Quads are numbered row by row, through the whole batch.
static inline wt_quad wt_quad_at(const wt_window *window, int index) {
  const int across = (window->x.output + 1) / 2;
  const int down = (window->y.output + 1) / 2;
  return (wt_quad){index / across / down, index / across % down * 2, index % across * 2};
}

// Writes one panel as [point][depth][WT_NR]. Each element of `kernels` is the first of nine floats. Flipped kernels
// give the gradient of a convolution's input.
void wt_winograd_kernels(float *panel, int point_stride, wt_matrix kernels, int depth, int columns, bool is_flipped);

// Writes a row of at most WT_KC channels for each quad. `room` has WT_PATCH_ROOM floats.
void wt_winograd_patches(float *rows, int row_stride, const wt_view *view, wt_range quads, wt_range channels,
                         float *room);

// A bit for each point that is zero in all those patches. The third point of a line is the difference of its middle
// pixels, so behind a nearest resize to twice the size, 7 of the 16 are.
unsigned wt_winograd_zero_points(const wt_view *view, wt_range quads);
// Turns a row of products into a quad's four pixels.
void wt_winograd_outputs(float *const pixels[4], const float *row, int count);

// The reverse, for the kernels' gradient: writes one row of each of the panels that `count` columns fill.
void wt_winograd_output_gradients(float *panels, int panel_stride, const float *const d_pixels[4], int count);

// Turns the gradient of the kernels' points, [depth][columns], into that of the kernels, [columns][depth][9].
void wt_winograd_kernel_gradients(float *d_kernels, int column_stride, const float *rows, int row_stride, int depth,
                                  int columns);
