#include "kernels_simd/resampling.h"

#include "kernels_simd/simd.h"
#include "kernels_simd/vector.h"

wt_blend wt_resampling_blend(const wt_resampling *resampling, const wt_resampling_axis *axis, int resampled) {
  int position = resampled - axis->before;
  if (!wt_is_below(position, axis->resized)) {
    if (!wt_is_below(resampled, axis->resampled)) {
      return (wt_blend){WT_OUTSIDE, WT_OUTSIDE, 0};
    }
    if (resampling->mode == WT_PAD_CONSTANT) {
      return (wt_blend){WT_FILLED, WT_FILLED, 0};
    }
    const int skipped = resampling->mode == WT_PAD_REFLECT ? 1 : 0;
    position = position < 0 ? skipped - 1 - position : 2 * axis->resized - 1 - skipped - position;
  }
  if (axis->resized == axis->stored) {
    return (wt_blend){position, position, 0};
  }
  // In single precision, as PyTorch has it: the rounding decides which pixel is nearest.
  const float exact = ((float)position + axis->shift) * axis->scale + axis->offset;
  const int first = wt_clamp((int)exact, 0, axis->stored - 1);
  const float share = exact - (float)first;
  const bool is_mixed = !resampling->is_nearest && share > 0 && first + 1 < axis->stored;
  return is_mixed ? (wt_blend){first, first + 1, share} : (wt_blend){first, first, 0};
}

static inline int offset_of(const wt_resampling *resampling, int y, int x) {
  return (y * resampling->x.stored + x) * resampling->pixel_stride;
}

const float *wt_resampling_pixel(float *room, const float *image, const wt_resampling *resampling, wt_blend y,
                                 wt_blend x, int count) {
  const int lowest = wt_min(y.first, x.first);
  if (lowest < 0) {
    fill_floats(room, lowest == WT_FILLED ? resampling->fill : 0, count);
    return room;
  }
  const float *top_left = image + offset_of(resampling, y.first, x.first);
  if (y.first == y.second && x.first == x.second) {
    return top_left;
  }
  const float *top_right = image + offset_of(resampling, y.first, x.second);
  const float *bottom_left = image + offset_of(resampling, y.second, x.first);
  const float *bottom_right = image + offset_of(resampling, y.second, x.second);
  const f32x4 shares[] = {
      splat((1 - y.share) * (1 - x.share)),
      splat((1 - y.share) * x.share),
      splat(y.share * (1 - x.share)),
      splat(y.share * x.share),
  };
  int c = 0;
  for (; c + LANES <= count; c += LANES) {
    const f32x4 top = multiply_add(load(top_right + c), shares[1], load(top_left + c) * shares[0]);
    const f32x4 bottom = multiply_add(load(bottom_right + c), shares[3], load(bottom_left + c) * shares[2]);
    store(room + c, top + bottom);
  }
  for (; c < count; c++) {
    room[c] = (top_right[c] * shares[1][0] + top_left[c] * shares[0][0]) +
              (bottom_right[c] * shares[3][0] + bottom_left[c] * shares[2][0]);
  }
  return room;
}

void wt_resampling_spread(const wt_resampling_target *target, const float *d_pixel, wt_blend y, wt_blend x) {
  for (int row = y.first; row <= y.second; row++) {
    for (int column = x.first; column <= x.second; column++) {
      if (wt_range_has(target->area.rows, row) && wt_range_has(target->area.columns, column)) {
        const float share = (row == y.first ? 1 - y.share : y.share) * (column == x.first ? 1 - x.share : x.share);
        wt_add_scaled(target->d_image + offset_of(target->resampling, row, column), d_pixel, share, target->channels);
      }
    }
  }
}
