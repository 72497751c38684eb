// Seeded test data, and comparisons of tensors, which are `{ data, shape }`.

/** Gives a function that draws numbers from 0 up to 1. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

const volume = (shape) => shape.reduce((product, size) => product * size, 1);

export function randomTensor(random, shape, low = -1, high = 1) {
  return { data: Float32Array.from({ length: volume(shape) }, () => low + (high - low) * random()), shape };
}

export function randomLabels(random, shape, classes) {
  return { data: Int32Array.from({ length: volume(shape) }, () => classes * random()), shape };
}

const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));

/** The L2 distance as a share of the expected norm, which counts as at least `floor`. Infinite if shapes differ. */
export function relativeError(actual, expected, floor = 0) {
  if (String(actual.shape) !== String(expected.shape)) return Infinity;
  const distance = norm(Float64Array.from(expected.data, (value, index) => actual.data[index] - value));
  return distance === 0 ? 0 : distance / Math.max(norm(expected.data), floor);
}

/** The error of each named tensor that is missing or not within `tolerance`, so `{}` when all are close. */
export function tensorsApart(actual, expected, tolerance, floor = 0) {
  const errors = Object.entries(expected).map(([name, tensor]) => [
    name,
    actual[name] ? relativeError(actual[name], tensor, floor) : Infinity,
  ]);
  return Object.fromEntries(errors.filter(([, error]) => !(error <= tolerance)));
}

/** The largest difference between two elements. Infinite if shapes differ. */
export function largestGap(actual, expected) {
  if (String(actual.shape) !== String(expected.shape)) return Infinity;
  return expected.data.reduce((largest, value, index) => Math.max(largest, Math.abs(actual.data[index] - value)), 0);
}
