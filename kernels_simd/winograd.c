// Each transform is one of a line, applied down the columns and then along the rows.
#include "kernels_simd/winograd.h"

#include "kernels_simd/simd.h"

enum {
  SIDE = 4,
  TAPS = 9,
  THIRD_ROW = 0x0F00, // a bit for each of its points
  THIRD_COLUMN = 0x4444,
};

static inline void kernel_line(f32x4 *out, int step, f32x4 a, f32x4 b, f32x4 c) {
  const f32x4 ends = a + c;
  out[0] = a;
  out[step] = (ends + b) * 0.5F;
  out[2 * step] = (ends - b) * 0.5F;
  out[3 * step] = c;
}

// Loads up to four kernels, a lane each. Lanes without one repeat the last, and nothing reads what comes of them.
static inline void load_kernels(f32x4 taps[TAPS], const float *first, int stride, int count) {
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) {
    const float *kernel = first + wt_min(lane, count - 1) * stride;
    taps[lane] = load(kernel);
    taps[LANES + lane] = load(kernel + LANES);
    taps[TAPS - 1][lane] = kernel[TAPS - 1];
  }
  transpose(taps);
  transpose(taps + LANES);
}

void wt_winograd_kernels(float *panel, int point_stride, wt_matrix kernels, int depth, int columns, bool is_flipped) {
  // Flipping a line swaps its first and last points, and leaves the other two.
  const int places[SIDE] = {is_flipped ? 3 : 0, 1, 2, is_flipped ? 0 : 3};
  for (int at = 0; at < depth * WT_NR; at += LANES) {
    const int column = wt_min(at % WT_NR, columns - 1);
    f32x4 taps[TAPS] = {0};
    load_kernels(taps, wt_matrix_from(kernels, at / WT_NR, column).data, kernels.column_stride, columns - column);
    f32x4 lines[SIDE * 3];
#pragma unroll
    for (int x = 0; x < 3; x++) {
      kernel_line(lines + x, 3, taps[x], taps[3 + x], taps[6 + x]);
    }
#pragma unroll
    for (int y = 0; y < SIDE; y++) {
      f32x4 points[SIDE];
      kernel_line(points, 1, lines[3 * y], lines[3 * y + 1], lines[3 * y + 2]);
#pragma unroll
      for (int x = 0; x < SIDE; x++) {
        store(panel + (places[y] * SIDE + places[x]) * point_stride + at, points[x]);
      }
    }
  }
}

static inline void store_patch_line(float *out, const f32x4 in[SIDE]) {
  store(out, in[0] - in[2]);
  store(out + WT_POINT_STRIDE, in[1] + in[2]);
  store(out + 2 * WT_POINT_STRIDE, in[2] - in[1]);
  store(out + 3 * WT_POINT_STRIDE, in[1] - in[3]);
}

// `pixels` is [column][row], and the count is of whole vectors.
__attribute__((noinline)) static void transform_patch(float *out, const float *const pixels[WT_POINTS], int count) {
  for (int c = 0; c < count; c += LANES, out += LANES) {
    f32x4 lines[SIDE][SIDE];
#pragma unroll
    for (int x = 0; x < SIDE; x++) {
      const float *const *column = pixels + x * SIDE;
      const f32x4 second = load(column[1] + c);
      const f32x4 third = load(column[2] + c);
      lines[0][x] = load(column[0] + c) - third;
      lines[1][x] = second + third;
      lines[2][x] = third - second;
      lines[3][x] = second - load(column[3] + c);
    }
#pragma unroll
    for (int y = 0; y < SIDE; y++) {
      store_patch_line(out + y * SIDE * WT_POINT_STRIDE, lines[y]);
    }
  }
}

// The last channels go through whole vectors on the stack, so that nothing is read past a pixel's end.
static void transform_patch_end(float *out, const float *const pixels[WT_POINTS], int first, int count) {
  float ends[WT_POINTS][LANES];
  const float *copies[WT_POINTS];
  for (int i = 0; i < WT_POINTS; i++) {
    store(ends[i], load_up_to(pixels[i] + first, count - first));
    copies[i] = ends[i];
  }
  transform_patch(out + first, copies, LANES);
}

// Whether the two middle pixels of a patch are one stored pixel, along the axis.
static bool repeats(const wt_resampling *resampling, const wt_resampling_axis *axis, int patch_start) {
  return wt_resampling_blend(resampling, axis, patch_start + 1).first ==
         wt_resampling_blend(resampling, axis, patch_start + 2).first;
}

unsigned wt_winograd_zero_points(const wt_view *view, wt_range quads) {
  const wt_resampling *resampling = &view->resampling;
  unsigned zeros = resampling->is_nearest ? THIRD_ROW | THIRD_COLUMN : 0;
  for (int i = 0; zeros && i < quads.count; i++) {
    const wt_quad quad = wt_quad_at(&view->window, quads.first + i);
    zeros &= (repeats(resampling, &resampling->y, view->window.y.origin + quad.y) ? THIRD_ROW : 0) |
             (repeats(resampling, &resampling->x, view->window.x.origin + quad.x) ? THIRD_COLUMN : 0);
  }
  return zeros;
}

void wt_winograd_patches(float *rows, int row_stride, const wt_view *view, wt_range quads, wt_range channels,
                         float *room) {
  const wt_resampling *resampling = &view->resampling;
  const int whole = channels.count - channels.count % LANES;
  const float *pixels[WT_POINTS];
  wt_blend down[SIDE];
  for (int i = 0; i < quads.count; i++, rows += row_stride) {
    const wt_quad quad = wt_quad_at(&view->window, quads.first + i);
    const float *image = view->images + quad.image * wt_resampling_image_size(resampling) + channels.first;
    // Along a row, a patch keeps half the pixels of the one before.
    const int kept = i > 0 && quad.x > 0 ? 2 : 0;
    for (int at = 0; at < kept * SIDE; at++) {
      pixels[at] = pixels[2 * SIDE + at];
    }
    for (int y = 0; kept == 0 && y < SIDE; y++) {
      down[y] = wt_resampling_blend(resampling, &resampling->y, view->window.y.origin + quad.y + y);
    }
    for (int x = kept; x < SIDE; x++) {
      const wt_blend across = wt_resampling_blend(resampling, &resampling->x, view->window.x.origin + quad.x + x);
      for (int y = 0; y < SIDE; y++) {
        float *place = room + ((quad.x + x) % SIDE * SIDE + y) * WT_KC;
        pixels[x * SIDE + y] = wt_resampling_pixel(place, image, resampling, down[y], across, channels.count);
      }
    }
    transform_patch(rows, pixels, whole);
    if (whole < channels.count) {
      transform_patch_end(rows, pixels, whole, channels.count);
    }
  }
}

void wt_winograd_outputs(float *const pixels[4], const float *row, int count) {
  for (int c = 0; c < count; c += LANES, row += LANES) {
    f32x4 lines[2][SIDE];
#pragma unroll
    for (int x = 0; x < SIDE; x++) {
      const float *column = row + x * WT_POINT_STRIDE;
      const f32x4 second = load(column + SIDE * WT_POINT_STRIDE);
      const f32x4 third = load(column + 2 * SIDE * WT_POINT_STRIDE);
      lines[0][x] = load(column) + (second + third);
      lines[1][x] = (second - third) - load(column + 3 * SIDE * WT_POINT_STRIDE);
    }
#pragma unroll
    for (int y = 0; y < 2; y++) {
      store_up_to(pixels[2 * y] + c, lines[y][0] + (lines[y][1] + lines[y][2]), count - c);
      store_up_to(pixels[2 * y + 1] + c, (lines[y][1] - lines[y][2]) - lines[y][3], count - c);
    }
  }
}

static inline void store_gradient_line(float *out, f32x4 a, f32x4 b) {
  store(out, a);
  store(out + WT_POINT_STRIDE, a + b);
  store(out + 2 * WT_POINT_STRIDE, a - b);
  store(out + 3 * WT_POINT_STRIDE, -b);
}

void wt_winograd_output_gradients(float *panels, int panel_stride, const float *const d_pixels[4], int count) {
  for (int c = 0; c < wt_round_up(count, WT_NR); c += LANES) {
    f32x4 quad[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      quad[i] = c < count ? load_up_to(d_pixels[i] + c, count - c) : splat(0);
    }
    float *out = panels + c / WT_NR * panel_stride + c % WT_NR;
    store_gradient_line(out, quad[0], quad[1]);
    store_gradient_line(out + SIDE * WT_POINT_STRIDE, quad[0] + quad[2], quad[1] + quad[3]);
    store_gradient_line(out + 2 * SIDE * WT_POINT_STRIDE, quad[0] - quad[2], quad[1] - quad[3]);
    store_gradient_line(out + 3 * SIDE * WT_POINT_STRIDE, -quad[2], -quad[3]);
  }
}

static inline void kernel_gradient_line(f32x4 *out, int step, const f32x4 in[SIDE]) {
  const f32x4 middle = (in[1] + in[2]) * 0.5F;
  out[0] = in[0] + middle;
  out[step] = (in[1] - in[2]) * 0.5F;
  out[2 * step] = in[3] + middle;
}

// The reverse of `load_kernels`.
static inline void store_kernels(float *first, int stride, f32x4 taps[TAPS], int count) {
  transpose(taps);
  transpose(taps + LANES);
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) {
    if (lane < count) {
      store(first + lane * stride, taps[lane]);
      store(first + lane * stride + LANES, taps[LANES + lane]);
      first[lane * stride + TAPS - 1] = taps[TAPS - 1][lane];
    }
  }
}

void wt_winograd_kernel_gradients(float *d_kernels, int column_stride, const float *rows, int row_stride, int depth,
                                  int columns) {
  for (int column = 0; column < columns; column += LANES) {
    for (int row = 0; row < depth; row++) {
      const float *points = rows + row * row_stride + column;
      f32x4 lines[3 * SIDE];
#pragma unroll
      for (int x = 0; x < SIDE; x++) {
        f32x4 down[SIDE];
#pragma unroll
        for (int y = 0; y < SIDE; y++) {
          down[y] = load(points + (y * SIDE + x) * WT_POINT_STRIDE);
        }
        kernel_gradient_line(lines + x, SIDE, down);
      }
      f32x4 taps[TAPS];
#pragma unroll
      for (int y = 0; y < 3; y++) {
        kernel_gradient_line(taps + 3 * y, 1, lines + y * SIDE);
      }
      store_kernels(d_kernels + column * column_stride + row * TAPS, column_stride, taps, columns - column);
    }
  }
}
