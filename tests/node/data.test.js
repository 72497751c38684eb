import { input, layers, ops } from 'wasmtrain';
import { build, classifier, clusters, expectFailure, expectValues, stack } from '../support/small-models.js';

const VALUES = [1, 2, 3, 4, 5, 6, 7, 8];
const identity = (shape) => stack(shape, [layers.rescale({ scale: 1 })]);
const TYPED = [Float32Array, Float64Array, Int8Array, Int16Array, Int32Array, Uint8Array, Uint8ClampedArray];

function inSharedMemory(values) {
  const array = new Float32Array(new SharedArrayBuffer(4 * values.length));
  array.set(values);
  return array;
}

test('every form of data means the same', async () => {
  const model = await identity([2, 2, 1]);
  const forms = [
    ...[...TYPED, Uint16Array, Uint32Array].map((Type) => Type.from(VALUES)),
    BigInt64Array.from(VALUES, BigInt),
    Buffer.from(VALUES),
    Float32Array.of(0, ...VALUES, 0).subarray(1, 9),
    inSharedMemory(VALUES),
    VALUES,
    { data: Float32Array.from(VALUES), shape: [2, 2, 2, 1] },
    { data: VALUES, shape: [2, 2, 2] },
    JSON.parse('[[[[1], [2]], [[3], [4]]], [[[5], [6]], [[7], [8]]]]'),
    JSON.parse('[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]'),
    [Uint8Array.of(1, 2, 3, 4), Float32Array.of(5, 6, 7, 8)],
  ];
  for (const x of forms) {
    expect(await model.predict(x)).toEqual({ data: Float32Array.from(VALUES), shape: [2, 2, 2, 1] });
  }
});

test('labels may be indices in any form, or distributions', async () => {
  const model = await classifier();
  const { x } = clusters(3);
  const expected = await model.evaluate({ x, y: [2, 1, 0] }, { loss: 'crossEntropy' });
  const oneHot = [0, 0, 1, 0, 1, 0, 1, 0, 0];
  const forms = [
    ...TYPED.map((Type) => Type.of(2, 1, 0)),
    [[2], [1], [0]],
    { data: [2, 1, 0], shape: [3] },
    Uint8Array.from(oneHot),
    { data: oneHot, shape: [3, 3] },
  ];
  for (const y of forms) {
    const { loss, accuracy } = await model.evaluate({ x, y }, { loss: 'crossEntropy' });
    expect({ loss, accuracy }).toEqual({ loss: expect.closeTo(expected.loss, 6), accuracy: expected.accuracy });
  }
});

test("the caller's arrays are left usable", async () => {
  const model = await classifier();
  const data = { ...clusters(9), sampleWeight: new Float32Array(9).fill(2) };
  const weights = await model.getWeights();
  const copies = structuredClone({ data, weights });
  await model.fit(data, { loss: 'crossEntropy', validation: data });
  await model.trainStep(data);
  await model.evaluate(data);
  await model.predict(data.x);
  await model.setWeights(weights);
  expect(JSON.stringify({ data, weights })).toBe(JSON.stringify(copies));
});

test('data larger than one message arrives whole and in order', async () => {
  const model = await identity([7]);
  const x = Float32Array.from({ length: 7 * 160_000 }, (_, index) => index);
  const rows = Array.from({ length: 20_000 }, (_, row) => [...x.subarray(7 * row, 7 * row + 7)]);
  for (const [given, count] of [
    [x, x.length],
    [rows, 7 * rows.length],
  ]) {
    const { data } = await model.predict(given, { batchSize: 5000 });
    expect([data.length, data.findIndex((value, index) => value !== index)]).toEqual([count, -1]);
  }
});

test('inputs may be called data and shape', async () => {
  const [data, shape] = [input({ shape: [1] }), input({ shape: [1] })];
  const model = await build({ data, shape }, ops.sub(data, shape));
  expectValues(await model.predict({ data: [5], shape: [2] }), [3]);
});

describe('sequences', () => {
  const words = (name) => layers.embedding({ name, inputDim: 6, outputDim: 3 });

  test('may differ in length', async () => {
    const model = await stack([null], [words(), layers.globalAveragePool1d(), layers.dense({ units: 2 })]);
    const data = { x: [[1, 2, 1], [3], [2, 1], [4, 5, 3, 4]], y: [0, 1, 0, 1] };
    await model.fit(data, { loss: 'crossEntropy', epochs: 40, optimizer: { learningRate: 0.05 } });
    expect((await model.evaluate(data)).accuracy).toBe(1);
    expect((await model.predict(data.x)).shape).toEqual([4, 2]);
  });

  test('may have a label for each step, and no more or fewer', async () => {
    const model = await stack([null], [words('words')]);
    const x = [[1, 2, 1], [3]];
    const options = { loss: 'crossEntropy', epochs: 60, optimizer: { learningRate: 0.1 } };
    expect((await model.fit({ x, y: [[0, 2, 0], [1]] }, options)).history.at(-1).accuracy).toBe(1);
    const tooFew = () => model.fit({ x: [[1], [3, 2]], y: [[0], [1]] });
    await expectFailure(tooFew, 'INVALID_ARGUMENT', /y\[1\] has a length of 1, but x\[1\] has 2/);
    await expectFailure(() => model.predict([[1], [6]]), 'INVALID_ARGUMENT', /x\[1\] is 6.*"words" has 6 rows/);
    await expectFailure(() => model.predict([[1.5]]), 'INVALID_ARGUMENT', /whole numbers/);
  });

  test('may be convolved with a long kernel', async () => {
    const conv = layers.conv2d({ filters: 1, kernelSize: [7, 1], kernelInitializer: 'ones', useBias: false });
    const model = await stack([null, 1, 1], [conv, layers.globalMaxPool2d()]);
    expectValues(await model.predict([VALUES]), [35]);
    await expectFailure(() => model.predict([[1, 2]]), 'INVALID_ARGUMENT', /window of 7 x 1/);
  });
});
