// XXH64, as its specification gives it, for little-endian machines.
#include "wasmtrain.h"

#include <string.h>

static const uint64_t PRIME_1 = 0x9E3779B185EBCA87U;
static const uint64_t PRIME_2 = 0xC2B2AE3D27D4EB4FU;
static const uint64_t PRIME_3 = 0x165667B19E3779F9U;
static const uint64_t PRIME_4 = 0x85EBCA77C2B2AE63U;
static const uint64_t PRIME_5 = 0x27D4EB2F165667C5U;

static uint64_t rotate(uint64_t value, int bits) {
  return (value << bits) | (value >> (64 - bits));
}

static uint64_t read_64(const uint8_t *bytes) {
  uint64_t value = 0;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static uint64_t absorb(uint64_t lane, uint64_t input) {
  return rotate(lane + input * PRIME_2, 31) * PRIME_1;
}

static uint64_t hash_stripes(const uint8_t *bytes, size_t stripes, uint64_t seed) {
  uint64_t a = seed + PRIME_1 + PRIME_2;
  uint64_t b = seed + PRIME_2;
  uint64_t c = seed;
  uint64_t d = seed - PRIME_1;
  for (size_t i = 0; i < stripes; i++, bytes += 32) {
    a = absorb(a, read_64(bytes));
    b = absorb(b, read_64(bytes + 8));
    c = absorb(c, read_64(bytes + 16));
    d = absorb(d, read_64(bytes + 24));
  }
  const uint64_t lanes[] = {a, b, c, d};
  uint64_t hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
  for (int i = 0; i < 4; i++) {
    hash = (hash ^ absorb(0, lanes[i])) * PRIME_1 + PRIME_4;
  }
  return hash;
}

uint64_t wt_hash(const void *data, size_t size, uint64_t seed) {
  const uint8_t *bytes = data;
  uint64_t hash = (size >= 32 ? hash_stripes(bytes, size / 32, seed) : seed + PRIME_5) + size;

  size_t at = size - size % 32;
  for (; at + 8 <= size; at += 8) {
    hash = rotate(hash ^ absorb(0, read_64(bytes + at)), 27) * PRIME_1 + PRIME_4;
  }
  if (at + 4 <= size) {
    uint32_t word = 0;
    memcpy(&word, bytes + at, sizeof word);
    hash = rotate(hash ^ (word * PRIME_1), 23) * PRIME_2 + PRIME_3;
    at += 4;
  }
  for (; at < size; at++) {
    hash = rotate(hash ^ (bytes[at] * PRIME_5), 11) * PRIME_1;
  }

  hash = (hash ^ (hash >> 33)) * PRIME_2;
  hash = (hash ^ (hash >> 29)) * PRIME_3;
  return hash ^ (hash >> 32);
}
