// Checks samples against the graph that will take them, so that bad data is refused before any weight changes.
#include "train/samples.h"

#include <math.h>
#include <stdio.h>

static bool reject_value(const wt_column *column, int sample, int index, const char *reason, wt_status *status) {
  char within[32] = "";
  if (column->records[sample].size > 1) {
    snprintf(within, sizeof within, " at position %d", index);
  }
  const double value = wt_column_value(column, sample, index);
  if (isfinite(value)) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "%s[%d] is %s%s, but %s.", column->label, sample,
                   wt_number_describe(value).text, within, reason);
  }
  return wt_fail(status, WT_NON_FINITE, "%s[%d] is %s%s. Remove the sample, or fill in a number.", column->label,
                 sample, isnan(value) ? "NaN" : "infinite", within);
}

static bool check_index(const wt_column *column, const wt_value *input, int sample, int index, wt_status *status) {
  const wt_index_rule *rule = &input->indices;
  const double value = wt_column_value(column, sample, index);
  if (value != floor(value) || fabs(value) > INT32_MAX) {
    return reject_value(column, sample, index, rule->are_labels ? "labels are whole numbers" : "ids are whole numbers",
                        status);
  }
  if (rule->limit == 0 || (value < rule->limit && (value >= 0 || rule->may_be_negative))) {
    return true;
  }
  char reason[256];
  snprintf(reason, sizeof reason, "layer \"%s\" has %d %s, so %s run from 0 to %d", input->indexed, rule->limit,
           rule->are_labels ? "units" : "rows", rule->are_labels ? "labels" : "ids", rule->limit - 1);
  return reject_value(column, sample, index, reason, status);
}

static bool check_sample(const wt_column *column, const wt_value *input, int sample, wt_status *status) {
  const wt_record record = column->records[sample];
  const int size = column->holds_images ? column->image.size * column->image.size * 3 : record.size;
  if (column->holds_images && (wt_value_is_sequence(input) || input->tensor.dtype != WT_FLOAT32)) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "The input \"%s\" takes sequences or ids, not photos.", input->name);
  }
  if (wt_value_is_sequence(input) ? size % wt_value_step_size(input) != 0 : size != wt_value_step_size(input)) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "%s[%d] has %d values, which do not make the shape %s.", column->label,
                   sample, size, wt_shape_describe(&input->tensor.shape).text);
  }
  if (input->tensor.dtype == WT_INT32) {
    for (int i = 0; i < record.size; i++) {
      if (!check_index(column, input, sample, i, status)) {
        return false;
      }
    }
  } else if (record.dtype == WT_FLOAT32) {
    for (int i = 0; i < record.size; i++) {
      if (!isfinite(((const float *)record.data)[i])) {
        return reject_value(column, sample, i, "", status);
      }
    }
  }
  return true;
}

static bool check_weight(const wt_column *weights, int sample, wt_status *status) {
  if (weights->records[sample].size != 1) {
    return wt_fail(status, WT_INVALID_ARGUMENT, "%s[%d] must be one number.", weights->label, sample);
  }
  const double weight = wt_column_value(weights, sample, 0);
  return (isfinite(weight) && weight >= 0) || reject_value(weights, sample, 0, "a weight cannot be negative", status);
}

bool wt_samples_check(const wt_samples *samples, const wt_graph *graph, int first, int count, wt_status *status) {
  for (int v = 0; v < graph->count; v++) {
    const wt_value *input = &graph->values[v];
    if (input->kind != WT_VALUE_INPUT) {
      continue;
    }
    const wt_column *column = wt_samples_column(samples, input->name);
    if (!column) {
      return wt_fail(status, WT_INVALID_ARGUMENT, "There is no data for the input \"%s\".", input->name);
    }
    for (int sample = first; sample < first + count; sample++) {
      if (!check_sample(column, input, sample, status)) {
        return false;
      }
    }
  }
  const wt_column *weights = wt_samples_column(samples, WT_WEIGHT_COLUMN);
  for (int sample = first; weights && sample < first + count; sample++) {
    if (!check_weight(weights, sample, status)) {
      return false;
    }
  }
  return true;
}
