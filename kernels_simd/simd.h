// Four floats at a time. Arithmetic uses the compiler's vector operators; all else goes through wasm's intrinsics.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wasm_simd128.h>

enum {
  LANES = 4
};

typedef float f32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));

static inline f32x4 splat(float value) {
  return (f32x4)wasm_f32x4_splat(value);
}

extern const float WT_OPAQUE_ONE;
extern const uint32_t WT_OPAQUE_INTEGER_ONE;

// For a constant in a hot loop. V8 builds a literal vector anew at each use, in three instructions, but keeps one that
// comes from memory.
static inline f32x4 constant(float value) {
  return splat(value * WT_OPAQUE_ONE);
}

static inline u32x4 integer_constant(uint32_t value) {
  return (u32x4)wasm_u32x4_splat(value * WT_OPAQUE_INTEGER_ONE);
}

static inline f32x4 load_splat(const float *from) {
  return (f32x4)wasm_v128_load32_splat(from);
}

// `lane` must be a constant once this is inlined.
__attribute__((always_inline)) static inline f32x4 splat_lane(f32x4 value, int lane) {
  return splat(value[lane]);
}

static inline f32x4 load(const float *from) {
  return (f32x4)wasm_v128_load(from);
}

static inline void store(float *to, f32x4 value) {
  wasm_v128_store(to, (v128_t)value);
}

// The first two lanes go to `to`, and the others `distance` floats on.
static inline void store_halves(float *to, int distance, f32x4 value) {
  wasm_v128_store64_lane(to, (v128_t)value, 0);
  wasm_v128_store64_lane(to + distance, (v128_t)value, 1);
}

// Loads four floats if `left` allows, and otherwise what is left, with zeros after it. Nothing is read past the end.
static inline f32x4 load_up_to(const float *from, int left) {
  if (__builtin_expect(left >= LANES, 1)) {
    return load(from);
  }
  if (left == 1) {
    return (f32x4)wasm_v128_load32_zero(from);
  }
  const v128_t pair = wasm_v128_load64_zero(from);
  return (f32x4)(left == 2 ? pair : wasm_v128_load32_lane(from + 2, pair, 2));
}

static inline void store_up_to(float *to, f32x4 value, int left) {
  if (__builtin_expect(left >= LANES, 1)) {
    store(to, value);
  } else if (left == 1) {
    wasm_v128_store32_lane(to, (v128_t)value, 0);
  } else {
    wasm_v128_store64_lane(to, (v128_t)value, 0);
    if (left == 3) {
      wasm_v128_store32_lane(to + 2, (v128_t)value, 2);
    }
  }
}

// a * b + c, fused where the build allows.
static inline f32x4 multiply_add(f32x4 a, f32x4 b, f32x4 c) {
#ifdef __wasm_relaxed_simd__
  return (f32x4)wasm_f32x4_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)c);
#else
  return a * b + c;
#endif
}

// These two are one instruction on x86, unlike wasm's min and max, and a NaN in `value` comes through.
static inline f32x4 at_least(f32x4 value, f32x4 bound) {
  return (f32x4)wasm_f32x4_pmax((v128_t)value, (v128_t)bound);
}

static inline f32x4 at_most(f32x4 value, f32x4 bound) {
  return (f32x4)wasm_f32x4_pmin((v128_t)value, (v128_t)bound);
}

// Each lane of the mask is all ones or all zeros.
static inline f32x4 choose(i32x4 mask, f32x4 if_set, f32x4 if_clear) {
#ifdef __wasm_relaxed_simd__
  return (f32x4)wasm_i32x4_relaxed_laneselect((v128_t)if_set, (v128_t)if_clear, (v128_t)mask);
#else
  return (f32x4)wasm_v128_bitselect((v128_t)if_set, (v128_t)if_clear, (v128_t)mask);
#endif
}

// The value where the mask is set, and zero elsewhere.
static inline f32x4 keep(i32x4 mask, f32x4 value) {
  return (f32x4)(mask & (i32x4)value);
}

static inline bool has_any_bit(u32x4 bits) {
  return wasm_v128_any_true((v128_t)bits);
}

static inline i32x4 first_lanes(int count) {
  return (i32x4){0, 1, 2, 3} < (i32x4)wasm_i32x4_splat(count);
}

static inline f32x4 absolute(f32x4 value) {
  return (f32x4)wasm_f32x4_abs((v128_t)value);
}

static inline f32x4 square_root(f32x4 value) {
  return (f32x4)wasm_f32x4_sqrt((v128_t)value);
}

static inline float sum_lanes(f32x4 value) {
  return (value[0] + value[1]) + (value[2] + value[3]);
}

static inline float largest_lane(f32x4 value) {
  const f32x4 halves = at_least(value, __builtin_shufflevector(value, value, 2, 3, 0, 1));
  return at_least(halves, __builtin_shufflevector(halves, halves, 1, 0, 3, 2))[0];
}

// Wasm cannot flush subnormals, and arithmetic on them is a hundred times slower. Values that decay are zeroed early
// enough that their products stay normal too.
static inline f32x4 flush_tiny(f32x4 value) {
  return keep(~(absolute(value) < constant(1e-30F)), value);
}

static inline f32x4 flush_tiny_positive(f32x4 value) {
  return keep(~(value < constant(1e-30F)), value);
}

static inline void transpose(f32x4 rows[LANES]) {
  const f32x4 low_01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const f32x4 low_23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const f32x4 high_01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const f32x4 high_23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = __builtin_shufflevector(low_01, low_23, 0, 1, 4, 5);
  rows[1] = __builtin_shufflevector(low_01, low_23, 2, 3, 6, 7);
  rows[2] = __builtin_shufflevector(high_01, high_23, 0, 1, 4, 5);
  rows[3] = __builtin_shufflevector(high_01, high_23, 2, 3, 6, 7);
}

// For runs so short that a call to memcpy or memset, which leaves wasm code, would cost more than the work.
static inline void copy_floats(float *to, const float *from, int count) {
  for (; count >= 4 * LANES; count -= 4 * LANES, to += 4 * LANES, from += 4 * LANES) {
#pragma unroll
    for (int i = 0; i < 4 * LANES; i += LANES) {
      store(to + i, load(from + i));
    }
  }
  for (int i = 0; i < count; i += LANES) {
    store_up_to(to + i, load_up_to(from + i, count - i), count - i);
  }
}

static inline void fill_floats(float *to, float value, int count) {
  for (; count >= 4 * LANES; count -= 4 * LANES, to += 4 * LANES) {
#pragma unroll
    for (int i = 0; i < 4 * LANES; i += LANES) {
      store(to + i, splat(value));
    }
  }
  for (int i = 0; i < count; i += LANES) {
    store_up_to(to + i, splat(value), count - i);
  }
}
