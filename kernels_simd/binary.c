#include "kernels_simd/elementwise.h"
#include "kernels_simd/transcendental.h"
#include "kernels_simd/vector.h"

static inline f32x4 load_operand(wt_operand operand, int i, int count) {
  return operand.step ? load_up_to(operand.data + i, count - i) : load_splat(operand.data);
}

__attribute__((always_inline)) static inline f32x4 value(wt_binary_kind kind, f32x4 a, f32x4 b) {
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
      return (f32x4)wasm_f32x4_max((v128_t)a, (v128_t)b);
    case WT_GREATER:
      return keep(a > b, splat(1));
    case WT_GREATER_EQUAL:
      return keep(a >= b, splat(1));
    case WT_KEEP_WHERE:
      return keep(b != 0, a);
    case WT_LOGIT_LOSS:
      return (1 - b) * softplus(a) + b * softplus(-a);
    case WT_LOGIT_MATCH:
      return keep((a > 0) == (b > 0.5F), splat(1));
  }
  __builtin_unreachable();
}

static inline f32x4 slope(wt_binary_kind kind, bool of_second, f32x4 a, f32x4 b) {
  switch (kind) {
    case WT_ADD:
      return splat(1);
    case WT_SUB:
      return splat(of_second ? -1 : 1);
    case WT_MUL:
      return of_second ? a : b;
    case WT_DIV:
      return of_second ? -(a / b) / b : 1 / b;
    case WT_MAXIMUM:
      return keep(of_second ? b > a : a > b, splat(1)) + keep(a == b, splat(0.5F));
    case WT_LOGIT_LOSS:
      return of_second ? -a : flush_tiny(sigmoid(a) - b);
    case WT_KEEP_WHERE:
      return keep(b != 0, splat(of_second ? 0 : 1));
    case WT_GREATER:
    case WT_GREATER_EQUAL:
    case WT_LOGIT_MATCH:
      return splat(0);
  }
  __builtin_unreachable();
}

// Choosing the function inside a loop can double its cost. This gives how many values it did: those in whole vectors.
__attribute__((always_inline)) static inline int map_runs(float *out, const float *a, const float *b,
                                                          wt_binary_kind kind, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(out + i, value(kind, load(a + i), load(b + i)));
  }
  return i;
}

// Sums and products are the common cases by far: residual connections, summed gradients, and gates.
void wt_binary_forward(float *out, wt_operand a, wt_operand b, wt_binary_kind kind, int count) {
  int i = 0;
  if (kind == WT_ADD && a.step && b.step) {
    i = map_runs(out, a.data, b.data, WT_ADD, count);
  } else if (kind == WT_MUL && a.step && b.step) {
    i = map_runs(out, a.data, b.data, WT_MUL, count);
  } else if (kind == WT_MUL && a.step) {
    wt_scale(out, a.data, *b.data, count);
    return;
  }
  for (; i < count; i += LANES) {
    store_up_to(out + i, value(kind, load_operand(a, i, count), load_operand(b, i, count)), count - i);
  }
}

void wt_binary_backward(float *d_operand, const float *d_out, wt_operand a, wt_operand b, wt_binary_kind kind,
                        bool of_second, int count) {
  if (kind == WT_MUL) {
    wt_binary_forward(d_operand, (wt_operand){d_out, 1}, of_second ? a : b, WT_MUL, count);
    return;
  }
  for (int i = 0; i < count; i += LANES) {
    const f32x4 factor = slope(kind, of_second, load_operand(a, i, count), load_operand(b, i, count));
    store_up_to(d_operand + i, load_up_to(d_out + i, count - i) * factor, count - i);
  }
}
