// Chooses the scales of a block. The types of one group span its extremes. The K types try grids that are a little
// wider and narrower, and keep the one with the least squared error, in which large values count for more.
#include "kernels_simd/quantize.h"

#include "kernels_simd/quantized.h"

#include <math.h>

enum {
  TRIES = 10,       // to either side, each a tenth of a level on
  MOST_UNITS = 63,  // in a scale or an offset of Q4_K and Q5_K
  Q6_K_LEVELS = 32, // below zero
};

// value = scale * level - offset
typedef struct {
  float scale;
  float offset;
} grid;

static inline float smaller(float a, float b) {
  return a < b ? a : b;
}

static inline float larger(float a, float b) {
  return a > b ? a : b;
}

// The value that is furthest from zero.
static float extreme_of(const float *values, int count) {
  float extreme = 0;
  for (int i = 0; i < count; i++) {
    extreme = fabsf(values[i]) > fabsf(extreme) ? values[i] : extreme;
  }
  return extreme;
}

// From the least of a group and of `lowest`, to its greatest.
static grid spanning_grid(const float *values, float lowest, float top_level) {
  float highest = values[0];
  for (int i = 0; i < WT_GROUP; i++) {
    lowest = smaller(lowest, values[i]);
    highest = larger(highest, values[i]);
  }
  return (grid){(highest - lowest) / top_level, -lowest};
}

static inline f32x4 nearest_level(f32x4 steps, float lowest, float highest) {
  return at_most(at_least((f32x4)wasm_f32x4_nearest((v128_t)steps), splat(lowest)), splat(highest));
}

// Weighted sums over some values, and over the levels that a grid gives them.
typedef struct {
  double weights;
  double values;
  double levels;
  double squared_levels;
  double products;
} moments;

static moments moments_of(const float *values, const float *weights, int count, grid tried, float lowest,
                          float highest) {
  const float inverse = 1 / tried.scale;
  f32x4 sums[5] = {0};
  for (int i = 0; i < count; i += LANES) {
    const f32x4 value = load(values + i);
    const f32x4 weight = load(weights + i);
    const f32x4 level = nearest_level((value + tried.offset) * inverse, lowest, highest);
    sums[0] += weight;
    sums[1] += weight * value;
    sums[2] += weight * level;
    sums[3] += weight * level * level;
    sums[4] += weight * level * value;
  }
  return (moments){sum_lanes(sums[0]), sum_lanes(sums[1]), sum_lanes(sums[2]), sum_lanes(sums[3]), sum_lanes(sums[4])};
}

// The line through levels and values, by least squares. Its offset cannot be negative.
static grid regress(moments sums, bool has_offset) {
  const double spread = sums.weights * sums.squared_levels - sums.levels * sums.levels;
  const double offset = (sums.levels * sums.products - sums.squared_levels * sums.values) / spread;
  if (has_offset && spread > 0 && offset > 0) {
    return (grid){(float)((sums.weights * sums.products - sums.levels * sums.values) / spread), (float)offset};
  }
  return (grid){sums.squared_levels > 0 ? (float)(sums.products / sums.squared_levels) : 0};
}

// `start` has the values' extreme on the level `reach`.
static grid search(const float *values, const float *weights, int count, grid start, float reach) {
  const bool has_offset = reach > 0;
  grid best = start;
  double most_explained = 0;
  for (int step = -TRIES; fabsf(start.scale) > 1e-15F && step <= TRIES; step++) {
    const grid tried = {start.scale * reach / (reach + (float)step / TRIES), start.offset};
    const moments sums =
        moments_of(values, weights, count, tried, has_offset ? 0 : reach, has_offset ? reach : -reach - 1);
    const grid fitted = regress(sums, has_offset);
    const double explained = fitted.scale * sums.products - fitted.offset * sums.values;
    if (explained > most_explained) {
      most_explained = explained;
      best = fitted;
    }
  }
  return best;
}

static int units_in(float value, uint16_t unit, int lowest, int highest) {
  const float size = splat_float16(unit)[0];
  return size == 0 ? 0 : (int)nearest_level(splat(value / size), (float)lowest, (float)highest)[0];
}

static grid fit_group(const float *values, float top_level) {
  float squares = 0;
  for (int i = 0; i < WT_GROUP; i++) {
    squares += values[i] * values[i];
  }
  const f32x4 usual = square_root(splat(squares / WT_GROUP));
  float weights[WT_GROUP];
  for (int i = 0; i < WT_GROUP; i += LANES) {
    store(weights + i, usual + absolute(load(values + i)));
  }
  return search(values, weights, WT_GROUP, spanning_grid(values, 0, top_level), top_level);
}

static void fit_k_grids(wt_k_grids *out, const float *values, float top_level) {
  grid grids[WT_K_GROUPS];
  grid largest = {0};
  for (int group = 0; group < WT_K_GROUPS; group++) {
    grids[group] = fit_group(values + group * WT_GROUP, top_level);
    largest = (grid){larger(largest.scale, grids[group].scale), larger(largest.offset, grids[group].offset)};
  }
  out->scale_unit = wt_nearest_float16(largest.scale / MOST_UNITS);
  out->offset_unit = wt_nearest_float16(largest.offset / MOST_UNITS);
  for (int i = 0; i < WT_K_GROUPS / 2; i++) {
    const grid later = grids[WT_K_GROUPS / 2 + i];
    const int scale = units_in(later.scale, out->scale_unit, 0, MOST_UNITS);
    const int offset = units_in(later.offset, out->offset_unit, 0, MOST_UNITS);
    out->scales[i] = units_in(grids[i].scale, out->scale_unit, 0, MOST_UNITS) | scale >> 4 << 6;
    out->offsets[i] = units_in(grids[i].offset, out->offset_unit, 0, MOST_UNITS) | offset >> 4 << 6;
    out->later[i] = (scale & 15) | (offset & 15) << 4;
  }
}

static void fit_q6_k(wt_q6_k *out, const float *values) {
  float scales[2 * WT_K_GROUPS];
  for (int half = 0; half < 2 * WT_K_GROUPS; half++, values += WT_HALF_GROUP) {
    float weights[WT_HALF_GROUP];
    for (int i = 0; i < WT_HALF_GROUP; i += LANES) {
      store(weights + i, load(values + i) * load(values + i));
    }
    const grid start = {extreme_of(values, WT_HALF_GROUP) / -Q6_K_LEVELS};
    scales[half] = search(values, weights, WT_HALF_GROUP, start, -Q6_K_LEVELS).scale;
  }
  out->scale_unit = wt_nearest_float16(extreme_of(scales, 2 * WT_K_GROUPS) / INT8_MIN);
  for (int half = 0; half < 2 * WT_K_GROUPS; half++) {
    out->scales[half] = (int8_t)units_in(scales[half], out->scale_unit, INT8_MIN, INT8_MAX);
  }
}

void wt_fit_grids(void *block, wt_dtype dtype, const float *values) {
  uint16_t *start = block;
  if (dtype == WT_Q6_K) {
    fit_q6_k(block, values);
  } else if (dtype == WT_Q4_K || dtype == WT_Q5_K) {
    fit_k_grids(block, values, dtype == WT_Q4_K ? 15 : 31);
  } else if (dtype == WT_Q4_1 || dtype == WT_Q5_1) {
    const grid spanning = spanning_grid(values, INFINITY, dtype == WT_Q4_1 ? 15 : 31);
    start[0] = wt_nearest_float16(spanning.scale);
    start[1] = wt_nearest_float16(-spanning.offset);
  } else if (dtype == WT_Q8_0) {
    start[0] = wt_nearest_float16(fabsf(extreme_of(values, WT_GROUP)) / INT8_MAX);
  } else {
    // There is one more level below zero than above, and the extreme gets it.
    start[0] = wt_nearest_float16(extreme_of(values, WT_GROUP) / (dtype == WT_Q4_0 ? -8.0F : -16.0F));
  }
}
