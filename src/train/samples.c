#include "train/samples.h"

#include "base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

wt_samples *wt_samples_create(wt_status *status) {
  return wt_allocate(sizeof(wt_samples), "the samples", status);
}

static void destroy_column(wt_column *column) {
  for (int i = 0; i < column->block_count; i++) {
    free(column->blocks[i]);
  }
  free((void *)column->blocks);
  free(column->records);
  free(column->name);
  free(column->label);
  free(column);
}

void wt_samples_destroy(wt_samples *samples) {
  while (samples && samples->columns) {
    wt_column *first = samples->columns;
    samples->columns = first->next;
    destroy_column(first);
  }
  free(samples);
}

int wt_samples_count(const wt_samples *samples) {
  int count = samples->columns ? INT32_MAX : 0;
  for (const wt_column *column = samples->columns; column; column = column->next) {
    count = wt_min(count, column->count);
  }
  return count;
}

const wt_column *wt_samples_column(const wt_samples *samples, const char *name) {
  const wt_column *column = samples->columns;
  while (column && strcmp(column->name, name) != 0) {
    column = column->next;
  }
  return column;
}

wt_column *wt_samples_add_column(wt_samples *samples, const char *name, const char *label, wt_dtype dtype,
                                 double padding, wt_status *status) {
  wt_column *column = wt_allocate(sizeof *column, "the samples", status);
  if (!column) {
    return NULL;
  }
  *column = (wt_column){.next = samples->columns, .dtype = dtype, .padding = padding};
  column->name = wt_copy_string(name, status);
  column->label = wt_copy_string(label, status);
  if (!column->name || !column->label) {
    destroy_column(column);
    return NULL;
  }
  samples->columns = column;
  return column;
}

void *wt_column_append(wt_column *column, int count, int size, wt_status *status) {
  if (count < 0 || size < 0 || count > INT32_MAX - column->count) {
    wt_fail(status, WT_INVALID_ARGUMENT, "%s cannot take %d more samples of %d values.", column->label, count, size);
    return NULL;
  }
  if (!wt_reserve((void *)&column->records, &column->capacity, column->count + count, sizeof(wt_record), status) ||
      !wt_reserve((void *)&column->blocks, &column->block_capacity, column->block_count + 1, sizeof(void *), status)) {
    return NULL;
  }
  const size_t value_bytes = wt_dtype_bytes(column->dtype, 1);
  char *block = wt_allocate_tensor((double)count * size * (double)value_bytes, column->label, status);
  if (!block) {
    return NULL;
  }
  column->blocks[column->block_count++] = block;
  for (int i = 0; i < count; i++) {
    column->records[column->count++] =
        (wt_record){.data = block + i * value_bytes * size, .size = size, .dtype = column->dtype};
  }
  return block;
}

double wt_column_overhead(bool is_one_by_one) {
  const double record = WT_LIST_ROOM * sizeof(wt_record);
  return is_one_by_one ? record + (WT_LIST_ROOM * sizeof(void *)) + WT_TENSOR_OVERHEAD : record;
}

static inline double value_at(const void *data, wt_dtype dtype, int index) {
  if (dtype == WT_UINT8) {
    return ((const uint8_t *)data)[index];
  }
  return dtype == WT_INT32 ? (double)((const int32_t *)data)[index] : (double)((const float *)data)[index];
}

double wt_column_value(const wt_column *column, int sample, int index) {
  return value_at(column->records[sample].data, column->records[sample].dtype, index);
}

void wt_column_load(const wt_column *column, int sample, void *out, wt_dtype dtype, int size) {
  const wt_record record = column->records[sample];
  int done = 0;
  if (record.dtype == dtype) {
    done = wt_min(record.size, size);
    memcpy(out, record.data, done * sizeof(float));
  }
  for (int i = done; i < size; i++) {
    const double value = i < record.size ? value_at(record.data, record.dtype, i) : column->padding;
    if (dtype == WT_INT32) {
      ((int32_t *)out)[i] = (int32_t)value;
    } else {
      ((float *)out)[i] = (float)value;
    }
  }
}

// A label is an index, a probability of the second of two classes, or a distribution.
int wt_sample_label(const wt_samples *samples, const wt_train_options *options, int sample) {
  const wt_column *labels = options->class_count > 0 ? wt_samples_column(samples, options->label_column) : NULL;
  if (!labels || labels->records[sample].size == 0) {
    return -1;
  }
  double label = round(wt_column_value(labels, sample, 0));
  if (labels->records[sample].size > 1) {
    label = 0;
    for (int i = 1; i < labels->records[sample].size; i++) {
      label = wt_column_value(labels, sample, i) > wt_column_value(labels, sample, (int)label) ? i : label;
    }
  }
  return label >= 0 && label < options->class_count ? (int)label : -1;
}

int *wt_samples_indices(const wt_samples *samples, wt_status *status) {
  const int count = wt_samples_count(samples);
  int *indices = wt_allocate((double)count * sizeof(int), "the order of the samples", status);
  for (int i = 0; indices && i < count; i++) {
    indices[i] = i;
  }
  return indices;
}

static const wt_column *sequence_column(const wt_samples *samples, const wt_value *value) {
  return value->kind == WT_VALUE_INPUT && wt_value_is_sequence(value) ? wt_samples_column(samples, value->name) : NULL;
}

int wt_samples_longest(const wt_samples *samples, const wt_graph *graph, const int *indices, int count) {
  int longest = 1;
  for (int v = 0; v < graph->count; v++) {
    const wt_column *column = sequence_column(samples, &graph->values[v]);
    for (int i = 0; column && i < count; i++) {
      longest = wt_max(longest, column->records[indices ? indices[i] : i].size / wt_value_step_size(&graph->values[v]));
    }
  }
  return longest;
}

int wt_samples_length(const wt_samples *samples, const wt_graph *graph) {
  return wt_samples_longest(samples, graph, NULL, wt_samples_count(samples));
}

static bool is_longer(const void *column, int first, int second) {
  const wt_record *records = ((const wt_column *)column)->records;
  return records[first].size > records[second].size;
}

bool wt_samples_sort(const wt_samples *samples, const wt_graph *graph, int *indices, int count) {
  const wt_column *column = NULL;
  for (int v = 0; !column && v < graph->count; v++) {
    column = sequence_column(samples, &graph->values[v]);
  }
  bool varied = false;
  for (int i = 1; column && i < count; i++) {
    varied |= column->records[indices[i]].size != column->records[indices[0]].size;
  }
  if (varied) {
    wt_sort(indices, count, is_longer, column);
  }
  return varied;
}
