// A convolution run backwards.
//
// With a stride, a source position is read by only some of the taps, and which ones depends on its phase: the position
// modulo the stride. So each phase is a smaller convolution of the filtered images, with no zeros to multiply.
// It takes its taps last first, which reads those images in their own order.
#pragma once

#include "ops/settings.h"

typedef struct {
  wt_window_axis axis; // over the filtered images, with an output for each source position of the phase
  int first_tap;
  int tap_step;
} wt_phase_axis;

typedef struct {
  int top; // of the phase's first source pixel
  int left;
  wt_phase_axis y;
  wt_phase_axis x;
} wt_stride_phase;

int wt_stride_phases(const wt_conv *conv);
// The first has the most pixels.
wt_stride_phase wt_stride_phase_at(const wt_conv *conv, int index);
// Every tap belongs to one phase. This counts those of the phases before.
int wt_taps_before(const wt_conv *conv, const wt_stride_phase *phase);

// In one image.
static inline int wt_phase_pixels(const wt_stride_phase *phase) {
  return phase->y.axis.output * phase->x.axis.output;
}

static inline int wt_phase_taps(const wt_stride_phase *phase) {
  return phase->y.axis.taps * phase->x.axis.taps;
}

// Where a phase's pixel lies among all the images', both counted through the batch.
int wt_phase_source(const wt_conv *conv, const wt_stride_phase *phase, int pixel);
