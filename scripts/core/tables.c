// Prints, as JSON, the facts of the core that lie in its data and not in its declarations.
#include "backend/cpu/op.h"

#include <stdio.h>

static unsigned narrow_inputs(const wt_op *op) {
  return op->rules->narrow_inputs;
}

static unsigned state_inputs(const wt_op *op) {
  return op->rules->state_inputs;
}

static void print_inputs(const char *name, unsigned (*inputs_of)(const wt_op *op)) {
  const char *separator = "";
  printf("\"%s\": [", name);
  for (int i = 0; i < WT_OP_COUNT; i++) {
    for (int input = 0; input < WT_MAX_INPUTS; input++) {
      if (inputs_of(&WT_OPS[i]) & WT_INPUT(input)) {
        printf("%s{\"op\": \"%s\", \"input\": %d}", separator, WT_OPS[i].name, input);
        separator = ", ";
      }
    }
  }
  puts("],");
}

static void print_absent_ops(void) {
  const char *separator = "";
  printf("\"WT_NOT_IN_COMPACT_CORE\": [");
  for (const wt_op *op = WT_OPS; op < WT_OPS + WT_OP_COUNT; op++) {
    const bool is_view = op->rules == &WT_RESHAPE_RULES || op->rules == &WT_STOP_GRADIENT_RULES;
    if (!is_view && !wt_cpu_op_find(op->rules)) {
      printf("%s\"%s\"", separator, op->name);
      separator = ", ";
    }
  }
  puts("],");
}

static void print_attribute_defaults(void) {
  printf("\"WT_ATTRIBUTE_DEFAULTS\": {");
  for (int i = 0; i < WT_ATTRIBUTE_DEFAULT_COUNT; i++) {
    const wt_attribute *attribute = &WT_ATTRIBUTE_DEFAULTS[i];
    printf("%s\"%s\": [", i > 0 ? ", " : "", attribute->name);
    for (int value = 0; value < attribute->count; value++) {
      printf("%s%.17g", value > 0 ? ", " : "", attribute->values[value]);
    }
    printf("]");
  }
  puts("},");
}

static double bytes_per_value(wt_dtype dtype) {
  return (double)wt_dtype_bytes(dtype, WT_LONGEST_BLOCK) / WT_LONGEST_BLOCK;
}

static double block_length(wt_dtype dtype) {
  return wt_weight_type_of(dtype) ? wt_weight_type_of(dtype)->block_length : 1;
}

static void print_dtypes(const char *name, double (*number_of)(wt_dtype dtype)) {
  printf("\"%s\": [", name);
  for (wt_dtype dtype = WT_FLOAT32; dtype <= WT_Q6_K; dtype++) {
    printf("%s%.17g", dtype > 0 ? ", " : "", number_of(dtype));
  }
  puts("],");
}

int main(void) {
  puts("{");
  print_inputs("WT_NARROW_INPUTS", narrow_inputs);
  print_inputs("WT_STATE_INPUTS", state_inputs);
  print_absent_ops();
  print_attribute_defaults();
  print_dtypes("WT_DTYPE_SIZES", bytes_per_value);
  print_dtypes("WT_BLOCK_LENGTHS", block_length);
  printf("\"WT_WEIGHT_COLUMN\": \"%s\"}\n", WT_WEIGHT_COLUMN);
}
