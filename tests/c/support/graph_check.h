// The one check that every op and every test network goes through.
#pragma once

#include "tests/c/support/model.h"

enum {
  LONGEST_SEQUENCE = 5
};

// Puts a loss on the value `out` of a graph that has no outputs yet, and checks that:
// - `out` matches the reference, in prediction and in training;
// - every weight's gradient matches finite differences of the reference;
// - both hold for a smaller batch and length on the same program;
// - the gradients' bits do not depend on the order of tiles, on pauses, or on which other weights are frozen;
// - no two buffers that are alive together overlap.
void check_graph(model *net, int out, int batch);

typedef struct {
  operand_role role;
  dims shape;
} operand;

typedef struct {
  const char *op;
  const char *settings;
  operand operands[5];
  dims out; // the shape expected, with LONGEST_SEQUENCE for an open dimension
} op_case;

// Checks the graph of one op, with a batch of 3.
void check_op(const op_case *test);
