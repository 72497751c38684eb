import { input, layers } from 'wasmtrain';
import { build, expectFailure, expectValues, stack } from '../support/small-models.js';

const shapesOf = (weights) => Object.fromEntries(Object.entries(weights).map(([name, { shape }]) => [name, shape]));
const largest = ({ data }) => Math.max(...data.map(Math.abs));
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

test("weights have PyTorch's names and layouts", async () => {
  const model = await stack(
    [9, 8, 4],
    [
      layers.conv2d({ name: 'conv', filters: 6, kernelSize: [3, 2], groups: 2 }),
      layers.batchNorm({ name: 'bn' }),
      layers.depthwiseConv2d({ name: 'depthwise', kernelSize: 3, depthMultiplier: 2, useBias: false }),
      layers.globalAveragePool2d(),
      layers.layerNorm(),
      layers.rmsNorm(),
      layers.dense({ units: 5 }),
      layers.dense({ units: 2 }),
    ],
  );
  expect(shapesOf(await model.getWeights())).toEqual({
    'conv.weight': [6, 2, 3, 2],
    'conv.bias': [6],
    'bn.weight': [6],
    'bn.bias': [6],
    'bn.running_mean': [6],
    'bn.running_var': [6],
    'depthwise.weight': [12, 1, 3, 3],
    'layerNorm_1.weight': [12],
    'layerNorm_1.bias': [12],
    'rmsNorm_1.weight': [12],
    'dense_1.weight': [5, 12],
    'dense_1.bias': [5],
    'dense_2.weight': [2, 5],
    'dense_2.bias': [2],
  });
});

test("initial values follow PyTorch's defaults", async () => {
  const model = await stack(
    [9],
    [
      layers.embedding({ name: 'words', inputDim: 500, outputDim: 16 }),
      layers.reshape({ targetShape: [3, 3, 16] }),
      layers.conv2d({ name: 'conv', filters: 400, kernelSize: 3 }),
      layers.dense({ name: 'dense', units: 300 }),
    ],
  );
  const weights = await model.getWeights();
  expect(mean(weights['words.weight'].data.map((value) => value * value))).toBeCloseTo(1, 1);
  for (const [name, fanIn] of Object.entries({ conv: 144, dense: 400 })) {
    expect(largest(weights[`${name}.weight`]) * Math.sqrt(fanIn)).toBeCloseTo(1, 2);
    expect(largest(weights[`${name}.bias`]) * Math.sqrt(fanIn)).toBeCloseTo(1, 1);
  }
});

test.each([
  ['zeros', 0],
  ['ones', 1],
  ['heUniform', Math.sqrt(2 / 100)],
  ['leCunUniform', Math.sqrt(1 / 100)],
  [{ type: 'constant', value: -0.5 }, 0.5],
  [{ type: 'normal', stddev: 0.2 }, 0.2],
  [{ type: 'uniform', limit: 0.3 }, 0.3 / Math.sqrt(3)],
])('the initializer %j', async (kernelInitializer, rootMeanSquare) => {
  const model = await stack([100], [layers.dense({ name: 'only', units: 100, kernelInitializer })]);
  const { data } = (await model.getWeights())['only.weight'];
  expect(Math.sqrt(mean(data.map((value) => value * value)))).toBeCloseTo(rootMeanSquare, 2);
});

test('a seed fixes the initial weights, and without one they differ', async () => {
  const [a, b, ...others] = await Promise.all(
    [7, 7, 8, undefined, undefined].map(async (seed) =>
      JSON.stringify(await (await stack([3], [layers.dense({ units: 3 })], { seed })).getWeights()),
    ),
  );
  expect(a).toBe(b);
  expect(new Set([a, ...others]).size).toBe(4);
});

// One image of 2 x 2 pixels with 2 channels.
const IMAGE = Float32Array.of(1, -2, 3, 4, 5, 6, 7, -8);

test.each([
  ['flatten', undefined, [8], IMAGE],
  ['reshape', { targetShape: [null, 2] }, [4, 2], IMAGE],
  ['permute', { dims: [3, 1, 2] }, [2, 2, 2], [1, 3, 5, 7, -2, 4, 6, -8]],
  ['slice', { axis: 1, start: -1 }, [1, 2, 2], [5, 6, 7, -8]],
  ['slice', { end: 1 }, [2, 2, 1], [1, 3, 5, 7]],
  ['rescale', { scale: 0.5, offset: 1 }, [2, 2, 2], [1.5, 0, 2.5, 3, 3.5, 4, 4.5, -3]],
  ['relu', undefined, [2, 2, 2], [1, 0, 3, 4, 5, 6, 7, 0]],
  ['leakyRelu', { alpha: 0.5 }, [2, 2, 2], [1, -1, 3, 4, 5, 6, 7, -4]],
  ['activation', { activation: 'relu6' }, [2, 2, 2], [1, 0, 3, 4, 5, 6, 6, 0]],
  ['softmax', undefined, [2, 2, 2], [0.952574, 0.047426, 0.268941, 0.731059, 0.268941, 0.731059, 1, 0]],
  ['dropout', { rate: 0.5 }, [2, 2, 2], IMAGE],
  ['maxPool2d', undefined, [1, 1, 2], [7, 6]],
  ['averagePool2d', { poolSize: [2, 1] }, [1, 2, 2], [3, 2, 5, -2]],
  ['averagePool2d', { strides: 1, padding: 'same' }, [2, 2, 2], [4, 0, 5, -2, 6, -1, 7, -8]],
  ['globalAveragePool2d', undefined, [2], [4, 0]],
  ['globalMaxPool2d', undefined, [2], [7, 6]],
  ['globalAveragePool1d', undefined, [2, 2], [2, 1, 6, -1]],
])('%s(%j) predicts as it should', async (kind, options, shape, values) => {
  const prediction = await (await stack([2, 2, 2], [layers[kind](options)])).predict(IMAGE);
  expect(prediction.data).toBeInstanceOf(Float32Array);
  expect(prediction.shape).toEqual([1, ...shape]);
  expectValues(prediction, values);
});

test('merging layers take any number of tensors', async () => {
  const [a, b] = [input({ shape: [2] }), input({ shape: [2] })];
  const model = await build(
    { a, b },
    {
      sum: layers.add()([a, b, b]),
      product: layers.multiply()(a, b),
      joined: layers.concatenate()([...Array(9).fill(a), b]),
    },
  );
  const { sum, product, joined } = await model.predict({ a: [[1, 2]], b: [[3, 4]] });
  expectValues(sum, [7, 10]);
  expectValues(product, [3, 8]);
  expectValues(joined, [...Array(9).fill([1, 2]).flat(), 3, 4]);
});

test('dropout drops its share in training, and scales the rest up', async () => {
  const ones = layers.dense({ units: 20_000, kernelInitializer: 'ones', useBias: false });
  const model = await stack([1], [ones, layers.dropout({ rate: 0.2 })]);
  const { loss } = await model.trainStep({ x: [1], y: new Float32Array(20_000) }, { loss: 'mse' });
  expect(loss).toBeCloseTo(0.8 / 0.8 ** 2, 1);
});

test("TensorFlow.js's names for layers work too", () => {
  const names = ['maxPooling2d', 'averagePooling2d', 'globalAveragePooling2d', 'batchNormalization', 'reLU'];
  const ours = ['maxPool2d', 'averagePool2d', 'globalAveragePool2d', 'batchNorm', 'relu'];
  expect(names.map((name) => typeof layers[name] === 'function' && layers[name])).toEqual(
    ours.map((name) => layers[name]),
  );
});

test.each([
  [() => layers.dense({ unit: 3 }), /layers.dense has no option "unit"/],
  [() => layers.dense(), /needs the option "units"/],
  [() => layers.dense({ units: 2.5 }), /units of layers.dense .* 2.5/],
  [() => layers.dense({ units: 2, activation: 'rellu' }), /"relu".* "rellu"/],
  [() => layers.dropout({ rate: 1 }), /rate of layers.dropout/],
  [() => layers.flatten()([1, 2]), /must be a tensor/],
  [() => layers.add()(input({ shape: [1] })), /two tensors or more/],
  [() => input({ shape: [3, null] }), /shape of input\[1\]/],
  [() => stack([4], [layers.flatten]), /Write layers\.flatten\(\)/],
  [() => layers.add([input({ shape: [1] })]), /Write layers\.add\(\)/],
  [() => stack([4], [layers.conv2d({ name: 'c', filters: 1, kernelSize: 1 })]), /"c".* 3 axes.*\[4\]/],
  [() => stack([2, 2, 1], [layers.conv2d({ name: 'c', filters: 1, kernelSize: 3 })]), /"c".* 3 x 3.*\[2, 2, 1\]/],
  [() => stack([2, 2, 3], [layers.conv2d({ name: 'c', filters: 2, kernelSize: 1, groups: 2 })]), /"c".*groups/],
  [() => stack([4], [layers.reshape({ name: 'r', targetShape: [3] })]), /"r".*\[4\]/],
  [() => stack([4], [layers.dense({ name: 'a', units: 2 }), layers.dense({ name: 'a', units: 2 })]), /"a.weight"/],
  [() => stack([4], [layers.dense({ name: 'a'.repeat(200), units: 2 })]), /1 to 200 characters/],
  [() => stack([null], [layers.dense({ name: 'd', units: 2 })]), /"d".*length/],
  [() => stack([null, 2], [layers.flatten(), layers.dense({ name: 'd', units: 2 })]), /"d".*length/],
])('%s is refused', (action, message) => expectFailure(action, 'INVALID_ARGUMENT', message));
