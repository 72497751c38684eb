#include "train/queue.h"

#include <stdlib.h>
#include <string.h>

// An endless queue holds the samples of this many steps, so that the next ones can arrive while one is trained.
enum {
  STEPS_HELD = 4
};

static bool ensure_column(wt_samples *samples, const char *name, wt_status *status) {
  return wt_samples_column(samples, name) || wt_samples_add_column(samples, name, name, WT_FLOAT32, 0, status);
}

static bool ensure_columns(wt_samples *samples, const wt_graph *graph, wt_status *status) {
  for (int v = 0; v < graph->count; v++) {
    if (graph->values[v].kind == WT_VALUE_INPUT && !ensure_column(samples, graph->values[v].name, status)) {
      return false;
    }
  }
  return ensure_column(samples, WT_WEIGHT_COLUMN, status);
}

static bool add_slots(wt_column *column, int slots, wt_status *status) {
  if (!wt_reserve((void *)&column->records, &column->capacity, slots, sizeof(wt_record), status) ||
      !wt_reserve((void *)&column->blocks, &column->block_capacity, slots, sizeof(void *), status)) {
    return false;
  }
  column->count = column->block_count = slots;
  return true;
}

static bool adopt_columns(wt_queue *queue, wt_status *status) {
  int capacity = 0;
  for (wt_column *column = queue->samples->columns; column; column = column->next) {
    if (!add_slots(column, queue->slots, status) ||
        !wt_reserve((void *)&queue->columns, &capacity, queue->column_count + 1, sizeof(wt_column *), status)) {
      return false;
    }
    int place = queue->column_count++;
    for (; place > 0 && strcmp(queue->columns[place - 1]->name, column->name) > 0; place--) {
      queue->columns[place] = queue->columns[place - 1];
    }
    queue->columns[place] = column;
  }
  return true;
}

wt_queue *wt_queue_create(wt_samples *samples, wt_graph *graph, const wt_queue_options *options, wt_status *status) {
  const bool is_endless = options->train_samples == 0;
  const double slots =
      is_endless ? STEPS_HELD * options->step_samples : (double)options->train_samples + options->valid_samples;
  if (slots < 1 || slots > INT32_MAX || options->train_samples < 0 || options->valid_samples < 0 ||
      (is_endless && options->valid_samples > 0)) {
    wt_fail(status, WT_INVALID_ARGUMENT, "A stream cannot hold %s samples, %d of them for validation.",
            wt_number_describe(slots).text, options->valid_samples);
    return NULL;
  }
  wt_queue *queue = wt_allocate(sizeof *queue, "a queue", status);
  if (!queue) {
    return NULL;
  }
  *queue = (wt_queue){.samples = samples, .graph = graph, .options = *options, .slots = (int)slots};
  if (!ensure_columns(samples, graph, status) || !adopt_columns(queue, status)) {
    wt_queue_destroy(queue);
    return NULL;
  }
  return queue;
}

void wt_queue_destroy(wt_queue *queue) {
  if (queue) {
    free((void *)queue->columns);
  }
  free(queue);
}

int wt_queue_slot(const wt_queue *queue, double number) {
  return (int)((int64_t)number % queue->slots);
}

bool wt_queue_check(wt_queue *queue, const wt_samples *samples, int index, wt_status *status) {
  // A sequence that the model is too short for would otherwise end the run when its batch came.
  return wt_samples_check(samples, queue->graph, index, 1, status) &&
         wt_graph_shape(queue->graph, 0, wt_samples_longest(samples, queue->graph, &index, 1), status);
}

void *wt_queue_place(wt_column *column, int slot, wt_record like, wt_status *status) {
  like.data = wt_allocate(wt_record_bytes(&like), "a sample", status);
  if (like.data) {
    free(column->blocks[slot]);
    column->blocks[slot] = like.data;
    column->records[slot] = like;
  }
  return like.data;
}

static bool copy_sample(wt_queue *queue, const wt_samples *sample, wt_status *status) {
  float one = 1;
  const wt_record usual_weight = {.data = &one, .size = 1, .dtype = WT_FLOAT32};
  for (int i = 0; i < queue->column_count; i++) {
    wt_column *column = queue->columns[i];
    const wt_column *given = wt_samples_column(sample, column->name);
    if (given ? given->holds_images != column->holds_images : strcmp(column->name, WT_WEIGHT_COLUMN) != 0) {
      return wt_fail(status, WT_INVALID_ARGUMENT, "The sample lacks the stream's kind of \"%s\".", column->name);
    }
    const wt_record *record = given ? given->records : &usual_weight;
    void *storage = wt_queue_place(column, wt_queue_slot(queue, queue->pushed), *record, status);
    if (!storage) {
      return false;
    }
    memcpy(storage, record->data, (size_t)wt_record_bytes(record));
  }
  return true;
}

wt_admission wt_queue_push(wt_queue *queue, const wt_samples *sample, wt_status *status) {
  const bool is_full = queue->pushed - queue->released == queue->slots;
  if (queue->is_closed || (is_full && !wt_queue_is_endless(queue))) {
    return WT_IGNORED;
  }
  if (is_full) {
    return WT_NO_ROOM;
  }
  if (wt_samples_count(sample) != 1) {
    wt_fail(status, WT_INVALID_ARGUMENT, "A push takes one sample, not %d.", wt_samples_count(sample));
    return WT_REFUSED;
  }
  if (!wt_queue_check(queue, sample, 0, status) || !copy_sample(queue, sample, status)) {
    return WT_REFUSED;
  }
  queue->pushed++;
  return WT_TAKEN;
}

void wt_queue_close(wt_queue *queue) {
  queue->is_closed = true;
}

void wt_queue_empty(wt_queue *queue) {
  queue->pushed = 0;
  queue->released = 0;
  queue->is_closed = false;
}
