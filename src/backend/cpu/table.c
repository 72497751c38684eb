// Every family of ops that the CPU runs. Views need no entry.
#include "backend/cpu/op.h"

extern const wt_cpu_op WT_CPU_BATCH_NORM;
extern const wt_cpu_op WT_CPU_BATCH_RANGE;
extern const wt_cpu_op WT_CPU_BINARY;
extern const wt_cpu_op WT_CPU_CLASS_MATCH;
extern const wt_cpu_op WT_CPU_CONCAT;
extern const wt_cpu_op WT_CPU_CONV;
extern const wt_cpu_op WT_CPU_CROSS_ENTROPY;
extern const wt_cpu_op WT_CPU_DENSE;
extern const wt_cpu_op WT_CPU_DROPOUT;
extern const wt_cpu_op WT_CPU_EMBEDDING;
extern const wt_cpu_op WT_CPU_MAT_MUL;
extern const wt_cpu_op WT_CPU_PERMUTE;
extern const wt_cpu_op WT_CPU_POOL;
extern const wt_cpu_op WT_CPU_RANDOM_NORMAL;
extern const wt_cpu_op WT_CPU_REDUCE;
extern const wt_cpu_op WT_CPU_RESAMPLING;
extern const wt_cpu_op WT_CPU_ROW_NORM;
extern const wt_cpu_op WT_CPU_SLICE;
extern const wt_cpu_op WT_CPU_SOFTMAX;
extern const wt_cpu_op WT_CPU_UNARY;
extern const wt_cpu_op WT_CPU_VOCABULARY_LOSS;

// The compact core is linked without these, which leaves their addresses null.
__attribute__((weak)) extern const wt_cpu_op WT_CPU_ATTENTION;
__attribute__((weak)) extern const wt_cpu_op WT_CPU_GROUP_NORM;
__attribute__((weak)) extern const wt_cpu_op WT_CPU_POSITION_EMBEDDING;
__attribute__((weak)) extern const wt_cpu_op WT_CPU_RECURRENT;
__attribute__((weak)) extern const wt_cpu_op WT_CPU_SWIGLU;
__attribute__((weak)) extern const wt_cpu_op WT_CPU_WHOLE_BATCH;

static const wt_cpu_op *const OPS[] = {
    &WT_CPU_ATTENTION,     &WT_CPU_BATCH_NORM,      &WT_CPU_BATCH_RANGE, &WT_CPU_BINARY,
    &WT_CPU_CLASS_MATCH,   &WT_CPU_CONCAT,          &WT_CPU_CONV,        &WT_CPU_CROSS_ENTROPY,
    &WT_CPU_DENSE,         &WT_CPU_DROPOUT,         &WT_CPU_EMBEDDING,   &WT_CPU_GROUP_NORM,
    &WT_CPU_MAT_MUL,       &WT_CPU_PERMUTE,         &WT_CPU_POOL,        &WT_CPU_POSITION_EMBEDDING,
    &WT_CPU_RANDOM_NORMAL, &WT_CPU_RECURRENT,       &WT_CPU_REDUCE,      &WT_CPU_RESAMPLING,
    &WT_CPU_ROW_NORM,      &WT_CPU_SLICE,           &WT_CPU_SOFTMAX,     &WT_CPU_SWIGLU,
    &WT_CPU_UNARY,         &WT_CPU_VOCABULARY_LOSS, &WT_CPU_WHOLE_BATCH,
};

const wt_cpu_op *wt_cpu_op_find(const wt_rules *rules) {
  for (size_t i = 0; i < sizeof OPS / sizeof OPS[0]; i++) {
    if (OPS[i] && OPS[i]->rules == rules) {
      return OPS[i];
    }
  }
  return NULL;
}
