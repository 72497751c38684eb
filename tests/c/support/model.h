// Building graphs in few words. Any failure fails the test, except in `try_op`.
#pragma once

#include "backend/program.h"
#include "tests/c/support/check.h"

enum {
  MOST_PARAMETERS = 64
};

typedef struct {
  wt_graph *graph;
  wt_store *store;
  wt_parameter *parameters[MOST_PARAMETERS];
  int parameter_count;
} model;

// The dimensions, up to the first zero.
typedef struct {
  int sizes[WT_MAX_RANK];
} dims;

typedef enum {
  NO_OPERAND,
  SAMPLE,   // an input times a weight near 1, so that a gradient is asked for
  POSITIVE, // the same, above zero
  TARGET,   // an input between 0 and 1, with no gradient
  IDS,
  WEIGHT,
  BFLOAT16, // these three are frozen weights
  Q4_0,
  Q6_K,
  STATE,
  FROZEN_STATE,
} operand_role;

// The numbers of a node's inputs.
typedef struct {
  int count;
  int values[WT_MAX_INPUTS];
} inputs;

wt_shape shape_of(dims sizes);

// On the CPU.
model model_create(void);
model model_create_on(const wt_backend *backend);
void model_destroy(model *net);

// Downloads. On the CPU they are the tensors themselves, which lets a test change them.
float *values_of(const wt_parameter *parameter);
float *pending_of(const wt_parameter *state);
float *gradient_of(const wt_program *program, const wt_parameter *parameter); // NULL if it has none

int add_input(model *net, const char *name, dims sizes, wt_dtype dtype);
int add_operand(model *net, operand_role role, dims sizes);
// `settings` are attributes, as in "strides=2,1 same=1".
int try_op(model *net, const char *op, const char *settings, inputs from);
int add_op(model *net, const char *op, const char *settings, inputs from);
int add_unary(model *net, const char *op, const char *settings, int input);
int add_binary(model *net, const char *op, int first, int second);
void add_output(model *net, int value);

// Layers with weights of their own.
int add_dense(model *net, int input, int units);
int add_conv(model *net, int input, int filters, const char *settings);
int add_batch_norm(model *net, int input, operand_role statistics);
