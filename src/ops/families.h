// The families of ops, for the table. Each is defined in the file named for it, and each backend has a file of that
// name.
#pragma once

#include "ops/op.h"

enum {
  WT_POOL_MAX,
  WT_POOL_AVERAGE
};
enum {
  WT_NORM_LAYER,
  WT_NORM_RMS
};
enum {
  WT_REDUCE_SUM,
  WT_REDUCE_MEAN
};
enum {
  WT_CONV_PLAIN,
  WT_CONV_TRANSPOSED
};
enum {
  WT_RESIZE,
  WT_PAD
};
enum {
  WT_LSTM,
  WT_GRU
};

extern const wt_rules WT_BATCH_NORM_RULES;
extern const wt_rules WT_BATCH_RANGE_RULES;
extern const wt_rules WT_BINARY_RULES;
extern const wt_rules WT_CLASS_MATCH_RULES;
extern const wt_rules WT_CONCAT_RULES;
extern const wt_rules WT_CONV_RULES;
extern const wt_rules WT_CROSS_ENTROPY_RULES;
extern const wt_rules WT_DENSE_RULES;
extern const wt_rules WT_DROPOUT_RULES;
extern const wt_rules WT_EMBEDDING_RULES;
extern const wt_rules WT_RESAMPLING_RULES;
extern const wt_rules WT_MAT_MUL_RULES;
extern const wt_rules WT_PERMUTE_RULES;
extern const wt_rules WT_POOL_RULES;
extern const wt_rules WT_RANDOM_NORMAL_RULES;
extern const wt_rules WT_REDUCE_RULES;
extern const wt_rules WT_RESHAPE_RULES;
extern const wt_rules WT_ROW_NORM_RULES;
extern const wt_rules WT_SLICE_RULES;
extern const wt_rules WT_SOFTMAX_RULES;
extern const wt_rules WT_STOP_GRADIENT_RULES;
extern const wt_rules WT_UNARY_RULES;
extern const wt_rules WT_VOCABULARY_LOSS_RULES;

// The compact core is linked without these, which leaves their addresses null.
__attribute__((weak)) extern const wt_rules WT_ATTENTION_RULES;
__attribute__((weak)) extern const wt_rules WT_GROUP_NORM_RULES;
__attribute__((weak)) extern const wt_rules WT_POSITION_EMBEDDING_RULES;
__attribute__((weak)) extern const wt_rules WT_RECURRENT_RULES;
__attribute__((weak)) extern const wt_rules WT_SWIGLU_RULES;
__attribute__((weak)) extern const wt_rules WT_WHOLE_BATCH_RULES;
