// Samples that arrive while a trainer runs. Every column has a slot for each sample that can be held at once.
#pragma once

#include "train/samples.h"

struct wt_queue {
  wt_samples *samples;
  wt_graph *graph;
  wt_queue_options options;
  wt_column **columns; // in the order of their names
  int column_count;
  int slots;
  double pushed;
  double released; // how many an endless queue has let go of
  bool is_closed;
};

static inline bool wt_queue_is_endless(const wt_queue *queue) {
  return queue && queue->options.train_samples == 0;
}

// Where the sample of this number lies in the columns. An endless queue's slots are a ring.
int wt_queue_slot(const wt_queue *queue, double number);
// Checks that the sample at `index` of `samples` suits the queue's graph.
bool wt_queue_check(wt_queue *queue, const wt_samples *samples, int index, wt_status *status);
// Gives a slot a record like `like`, and returns its storage for the caller to fill.
void *wt_queue_place(wt_column *column, int slot, wt_record like, wt_status *status);

// The queue's file in a checkpoint. It refers to the samples, which stay as they are until the next update.
void wt_queue_save(const wt_queue *queue, wt_content *content);
// Replaces the samples with the file's. If the file does not fit, the queue is left empty.
bool wt_queue_load(wt_queue *queue, const wt_file *file);
void wt_queue_empty(wt_queue *queue);
