// Photos are kept as RGB bytes at about the size that the model takes, and cut to its square batch by batch.
#pragma once

#include "train/samples.h"

// Writes [size][size][3] normalized floats. With a `key` the crop and the flip are drawn from it.
void wt_image_load(const wt_column *images, int sample, float *out, const uint64_t *key);
