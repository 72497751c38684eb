// The functions of one value and of two, which kernels and ops are both checked against.
#include "tests/c/support/reference.h"

#include <math.h>

static const double PI = 3.14159265358979323846;

static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}

static double softplus(double x) {
  return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double relu6(double x) {
  return fmin(fmax(x, 0), 6);
}

double reference_unary(wt_unary function, double x) {
  const double alpha = function.alpha;
  switch (function.kind) {
    case WT_RELU:
      return fmax(x, 0);
    case WT_RELU6:
      return relu6(x);
    case WT_LEAKY_RELU:
      return x > 0 ? x : alpha * x;
    case WT_ELU:
      return x > 0 ? x : alpha * expm1(x);
    case WT_SIGMOID:
      return sigmoid(x);
    case WT_TANH:
      return tanh(x);
    case WT_SILU:
      return x * sigmoid(x);
    case WT_GELU:
      return x * erfc(-x / sqrt(2)) / 2;
    case WT_GELU_TANH:
      return x * (1 + tanh(sqrt(2 / PI) * (x + 0.044715 * x * x * x))) / 2;
    case WT_HARD_SIGMOID:
      return relu6(x + 3) / 6;
    case WT_HARD_SWISH:
      return x * relu6(x + 3) / 6;
    case WT_SOFTPLUS:
      return softplus(x);
    case WT_ERF:
      return erf(x);
    case WT_EXP:
      return exp(x);
    case WT_LOG:
      return log(x);
    case WT_SQRT:
      return sqrt(x);
    case WT_SQUARE:
      return x * x;
    case WT_ABS:
      return fabs(x);
    case WT_AFFINE:
      return alpha * x + function.beta;
    case WT_HUBER:
      return fabs(x) < alpha ? x * x / 2 : alpha * (fabs(x) - alpha / 2);
  }
  return NAN;
}

double reference_binary(wt_binary_kind kind, double a, double b) {
  switch (kind) {
    case WT_ADD:
      return a + b;
    case WT_SUB:
      return a - b;
    case WT_MUL:
      return a * b;
    case WT_DIV:
      return a / b;
    case WT_MAXIMUM:
      return fmax(a, b);
    case WT_GREATER:
      return a > b;
    case WT_GREATER_EQUAL:
      return a >= b;
    case WT_KEEP_WHERE:
      return b != 0 ? a : 0;
    case WT_LOGIT_LOSS:
      return softplus(a) - a * b;
    case WT_LOGIT_MATCH:
      return (a > 0) == (b > 0.5);
  }
  return NAN;
}
