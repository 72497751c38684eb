#pragma once

#include "train/samples.h"

// Moves the samples for validation to the end of `order`, which lists them all. Returns how many they are, or 0 on
// failure. Asked for that many, it chooses the same again.
int wt_hold_out(int *order, const wt_samples *samples, const wt_train_options *options, wt_status *status);
