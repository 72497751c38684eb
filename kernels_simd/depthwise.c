// The sums of a depthwise convolution, with channels in the vector lanes.
#include "kernels_simd/simd.h"
#include "kernels_simd/window.h"

enum {
  TARGETS = 3, // with four vectors each, their sums fill x86's registers
  VECTORS = 4,
  RUN = VECTORS * LANES,
};

// The targets that share a load of the common factor.
typedef struct {
  float *outs[TARGETS];
  const float *const *factors[TARGETS];
} target_group;

// Does `vectors` from `channel` on, the last of which has `left` or more.
__attribute__((always_inline)) static inline void sum_run(const wt_depthwise_sums *job, const target_group *group,
                                                          int channel, int vectors, int left) {
  f32x4 sums[TARGETS * VECTORS];
#pragma unroll
  for (int i = 0; i < TARGETS * vectors; i++) {
    sums[i] = splat(0);
  }
  const float *common = job->common + channel;
  const int common_step = job->channels;
  const int term_step = job->term_step;
  const int end = job->terms * term_step;
  for (int term = 0; term < end; term += term_step, common += common_step) {
    const float *factors[TARGETS];
#pragma unroll
    for (int target = 0; target < TARGETS; target++) {
      factors[target] = group->factors[target][term] + channel;
    }
#pragma unroll
    for (int i = 0; i < TARGETS * vectors; i++) {
      const int at = i / TARGETS * LANES;
      sums[i] = multiply_add(load_up_to(factors[i % TARGETS] + at, left), load_up_to(common + at, left), sums[i]);
    }
  }
#pragma unroll
  for (int i = 0; i < TARGETS * vectors; i++) {
    store_up_to(group->outs[i % TARGETS] + channel + i / TARGETS * LANES, sums[i], left);
  }
}

__attribute__((noinline)) static void sum_group(const wt_depthwise_sums *job, const target_group *group, int channel,
                                                int end) {
  for (; channel + RUN <= end; channel += RUN) {
    sum_run(job, group, channel, VECTORS, LANES);
  }
  if (channel < end && end >= RUN) {
    sum_run(job, group, end - RUN, VECTORS, LANES); // it overlaps the run before
    return;
  }
  for (; channel < end; channel += LANES) {
    sum_run(job, group, channel, 1, end - channel);
  }
}

void wt_depthwise_sum(const wt_depthwise_sums *job, int channels_at_once) {
  for (int channel = 0; channel < job->channels; channel += channels_at_once) {
    for (int first = 0; first < job->targets; first += TARGETS) {
      target_group group;
#pragma unroll
      for (int i = 0; i < TARGETS; i++) {
        const int target = wt_min(first + i, job->targets - 1); // the last may be done more than once
        group.outs[i] = job->outs[target];
        group.factors[i] = job->factors + target * job->target_step;
      }
      sum_group(job, &group, channel, wt_min(channel + channels_at_once, job->channels));
    }
  }
}

static inline void list_each(const float **taps, const float *image, const wt_view *view, int y, int x,
                             const float *zeros) {
  const wt_window_axis down = view->window.y;
  const wt_window_axis across = view->window.x;
  for (int tap_y = 0; tap_y < down.taps; tap_y++) {
    const int row = wt_window_source(&down, y, tap_y);
    const int width = wt_is_below(row, down.source) ? across.source : 0;
    for (int tap_x = 0; tap_x < across.taps; tap_x++) {
      const int column = wt_window_source(&across, x, tap_x);
      *taps++ = wt_is_below(column, width) ? image + (row * width + column) * view->resampling.pixel_stride : zeros;
    }
  }
}

static inline bool lies_inside(const wt_window_axis *axis, int output) {
  return wt_window_source(axis, output, 0) >= 0 && wt_window_source(axis, output, axis->taps - 1) < axis->source;
}

// Lists the pixels after one that is listed, each with its taps `step` further on.
static inline void list_followers(const float **taps, int count, int followers, int step) {
  for (const float **listed = taps; listed < taps + count; listed++) {
    const float *source = *listed;
    for (const float **to = listed + count; to <= listed + followers * count; to += count) {
      *to = source += step;
    }
  }
}

void wt_window_list_taps(const float **taps, const wt_view *view, wt_range pixels, const float *zeros) {
  const wt_window window = view->window;
  const int count = window.y.taps * window.x.taps;
  const int image_size = window.y.source * window.x.source * view->resampling.pixel_stride;
  const int room = window.x.source - 1 - wt_window_source(&window.x, 0, window.x.taps - 1);
  const int last_inner = wt_min(room / window.x.stride, window.x.output - 1);
  int x = pixels.first % window.x.output;
  int y = pixels.first / window.x.output % window.y.output;
  const float *image = view->images + pixels.first / window.x.output / window.y.output * image_size;
  for (int left = pixels.count; left > 0;) {
    list_each(taps, image, view, y, x, zeros);
    const int followers = lies_inside(&window.y, y) && lies_inside(&window.x, x) ? wt_min(last_inner - x, left - 1) : 0;
    if (followers > 0) {
      list_followers(taps, count, followers, window.x.stride * view->resampling.pixel_stride);
    }
    taps += (followers + 1) * count;
    left -= followers + 1;
    x += followers + 1;
    if (x == window.x.output) {
      x = 0;
      if (++y == window.y.output) {
        y = 0;
        image += image_size;
      }
    }
  }
}
