// One save: gathers what the savers give, and cuts it into chunks.
#pragma once

#include "wasmtrain.h"

typedef struct {
  char text[WT_MAX_ID];
} wt_checkpoint_id;

typedef struct {
  char extension[WT_MAX_EXTENSION];
  wt_saver saver;
} wt_named_saver;

// What a save allocates to hand its chunks over in, unless an application's file is larger.
double wt_save_buffer_bytes(double core_bytes);
// Calls each of the savers.
wt_save *wt_save_begin(const wt_checkpoint_id *id, const wt_named_saver *savers, int count, wt_status *status);
const wt_checkpoint_id *wt_save_id(const wt_save *save);
