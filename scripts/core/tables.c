// Prints, as JSON, the facts of the core that lie in its data and not in its declarations.
#include "ops/op.h"

#include <stdio.h>

static unsigned bfloat16_inputs(const wt_op *op) {
  return op->rules->bfloat16_inputs;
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

static void print_dtype_sizes(void) {
  printf("\"WT_DTYPE_SIZES\": [");
  for (wt_dtype dtype = WT_FLOAT32; dtype <= WT_FLOAT16; dtype++) {
    printf("%s%zu", dtype > 0 ? ", " : "", wt_dtype_size(dtype));
  }
  puts("],");
}

int main(void) {
  puts("{");
  print_inputs("WT_BFLOAT16_INPUTS", bfloat16_inputs);
  print_dtype_sizes();
  printf("\"WT_WEIGHT_COLUMN\": \"%s\"}\n", WT_WEIGHT_COLUMN);
}
