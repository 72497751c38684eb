#include "kernels_simd/elementwise.h"
#include "kernels_simd/transcendental.h"

void wt_swiglu_forward(float *out, const float *gate, const float *up, int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 x = load_up_to(gate + i, left);
    store_up_to(out + i, x * sigmoid(x) * load_up_to(up + i, left), left);
  }
}

void wt_swiglu_backward(float *d_gate, float *d_up, const float *d_out, const float *gate, const float *up, int count) {
  for (int i = 0; i < count; i += LANES) {
    const int left = count - i;
    const f32x4 x = load_up_to(gate + i, left);
    const f32x4 openness = sigmoid(x);
    const f32x4 passed = load_up_to(d_out + i, left) * openness;
    if (d_up) {
      store_up_to(d_up + i, passed * x, left);
    }
    if (d_gate) {
      store_up_to(d_gate + i, passed * load_up_to(up + i, left) * multiply_add(x, constant(1) - openness, constant(1)),
                  left);
    }
  }
}
