import { input, layers, ops } from 'wasmtrain';
import { build, expectFailure, expectValues, stack } from '../support/small-models.js';

const X = [1, 4, 9, 16];
const each = (compute) => X.map(compute);

// Each case is applied to one sample, [[1, 4], [9, 16]].
const CASES = {
  add: [(x) => ops.add(x, [10, 20]), [2, 2], [11, 24, 19, 36]],
  sub: [(x) => ops.sub(1, x), [2, 2], each((x) => 1 - x)],
  mul: [(x) => ops.mul(x, [[2], [3]]), [2, 2], [2, 8, 27, 48]],
  div: [(x) => ops.div(x, ops.sum(x)), [2, 2], each((x) => x / 30)],
  maximum: [(x) => ops.maximum(x, 5), [2, 2], [5, 5, 9, 16]],
  exp: [(x) => ops.exp(ops.mul(x, -1)), [2, 2], each((x) => Math.exp(-x))],
  log: [ops.log, [2, 2], each(Math.log)],
  sqrt: [ops.sqrt, [2, 2], [1, 2, 3, 4]],
  square: [ops.square, [2, 2], each((x) => x * x)],
  abs: [(x) => ops.abs(ops.sub(x, 5)), [2, 2], [4, 1, 4, 11]],
  relu: [(x) => ops.relu(ops.sub(x, 5)), [2, 2], [0, 0, 4, 11]],
  sigmoid: [ops.sigmoid, [2, 2], each((x) => 1 / (1 + Math.exp(-x)))],
  tanh: [ops.tanh, [2, 2], each(Math.tanh)],
  softmax: [ops.softmax, [2, 2], [0.047426, 0.952574, 0.000911, 0.999089]],
  sum: [ops.sum, [], [30]],
  sumDown: [(x) => ops.sum(x, 1), [2], [10, 20]],
  sumKept: [(x) => ops.sum(x, { axis: -1, keepDims: true }), [2, 1], [5, 25]],
  mean: [(x) => ops.mean(x, [1, 2], true), [1, 1], [7.5]],
  matMul: [(x) => ops.matMul(x, x), [2, 2], [37, 68, 153, 292]],
  matMulShared: [(x) => ops.matMul(x, [[1], [2]]), [2, 1], [9, 41]],
  matMulRow: [(x) => ops.matMul(ops.sum(x, 1), [[1], [2]]), [1], [50]],
  l2Normalize: [ops.l2Normalize, [2, 2], each((x) => x / Math.sqrt(x < 5 ? 17 : 337))],
  l2NormalizeZeros: [(x) => ops.l2Normalize(ops.mul(x, 0)), [2, 2], [0, 0, 0, 0]],
  stopGradient: [ops.stopGradient, [2, 2], X],
  reshape: [(x) => ops.reshape(x, [-1]), [4], X],
  concat: [(x) => ops.concat([x, ops.sqrt(x)], 1), [4, 2], [...X, 1, 2, 3, 4]],
  concatOne: [(x) => ops.concat([x]), [2, 2], X],
  concatMany: [(x) => ops.concat(Array(20).fill(x), 1), [40, 2], Array(20).fill(X).flat()],
};

test.each(Object.entries(CASES))('%s', async (_, [apply, shape, values]) => {
  const prediction = await (await stack([2, 2], [(x) => apply(x)])).predict(Float32Array.from(X));
  expect(prediction.shape).toEqual([1, ...shape]);
  expectValues(prediction, values);
});

test('stopGradient keeps what is before it from learning', async () => {
  const dense = (name) => layers.dense({ name, units: 1 });
  const model = await stack([1], [dense('before'), ops.stopGradient, dense('after')]);
  const start = await model.getWeights();
  await model.trainStep({ x: [1], y: [5] }, { loss: 'mse', optimizer: 'adamw' });
  const end = await model.getWeights();
  expect(end['before.weight']).toEqual(start['before.weight']);
  expect(end['after.weight']).not.toEqual(start['after.weight']);
});

test('randomNormal is standard normal, and new for each sample and each step', async () => {
  const model = await stack([5000], [(x) => ops.add(ops.randomNormal(x), ops.weight({ shape: [1] }))]);
  const zeros = new Float32Array(10_000);
  const { data } = await model.predict(zeros);
  expect(data[0]).not.toBe(data[5000]);
  const options = { loss: 'mse', optimizer: { learningRate: 0 } };
  const first = await model.trainStep({ x: zeros, y: zeros }, options);
  const second = await model.trainStep({ x: zeros, y: zeros }, options);
  expect(first.loss).toBeCloseTo(1, 1);
  expect(second.loss).not.toBe(first.loss);
});

test('a custom layer learns its own weights', async () => {
  const x = input({ shape: [2] });
  const gain = ops.weight({ name: 'gain', shape: [2], initializer: 'ones' });
  const shift = ops.weight({ name: 'shift', shape: [], trainable: false });
  const model = await build(x, ops.add(ops.mul(x, gain), shift));
  const optimizer = { type: 'sgd', learningRate: 0.5 };
  await model.fit({ x: [[1, 1]], y: [[3, -2]] }, { loss: 'mse', optimizer, epochs: 30 });
  const weights = await model.getWeights();
  expectValues(weights.gain, [3, -2]);
  expect(weights.shift).toEqual({ data: Float32Array.of(0), shape: [] });
});

test.each([
  [(x) => ops.sum(x, 0), /axis of ops.sum is 0, which is the batch/],
  [(x) => ops.mean(x, 3), /\(mean\) names an axis .*\[2, 2\]/],
  [(x) => ops.add(x, [1, 2, 3]), /\(add\).*\[2, 2\].*\[3\]/],
  [(x) => ops.add(x, [[1, 2], [3]]), /rows of one size/],
  [(x) => ops.mul(x, NaN), /ops.mul must be a finite number/],
  [(x) => ops.mul(x), /ops.mul must be a tensor/],
  [(x) => ops.matMul(x, [[1], [2], [3]]), /\(matMul\)/],
  [() => ops.concat([]), /ops.concat/],
  [(x) => x + 1, /must be a tensor/],
])('%s is refused', (layer, message) => expectFailure(() => stack([2, 2], [layer]), 'INVALID_ARGUMENT', message));
