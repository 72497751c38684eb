import { input, layers } from 'wasmtrain';
import { largestGap, randomTensor, seeded } from '../support/numbers.js';
import { build, expectFailure, expectValues, load, stack } from '../support/small-models.js';

const ROW = Float32Array.of(1, 2, 4);
const across = (left, right) => [0, [left, right]];

test.each([
  ['resize', { height: 1, width: 6 }, [1, 1.25, 1.75, 2.5, 3.5, 4]],
  ['resize', { height: 1, width: 5, alignCorners: true }, [1, 1.5, 2, 3, 4]],
  ['resize', { height: 1, width: 2 }, [1.25, 3.5]],
  ['resize', { height: 1, width: 4, interpolation: 'nearest' }, [1, 1, 2, 4]],
  ['resize', { height: 1, width: 4, interpolation: 'nearest', alignCorners: true }, [1, 2, 2, 4]],
  ['pad', { padding: [0, 1] }, [0, 1, 2, 4, 0]],
  ['pad', { padding: across(2, 0), value: 9 }, [9, 9, 1, 2, 4]],
  ['pad', { padding: across(2, 1), mode: 'reflect' }, [4, 2, 1, 2, 4, 2]],
  ['pad', { padding: across(3, 1), mode: 'symmetric' }, [4, 2, 1, 1, 2, 4, 4]],
  ['instanceNorm', undefined, [-1.069042, -0.26726, 1.336302]],
  [
    'conv2dTranspose',
    { filters: 1, kernelSize: [1, 3], strides: [1, 2], kernelInitializer: 'ones', useBias: false },
    [1, 1, 3, 2, 6, 4, 4],
  ],
])('%s(%j) predicts as it should', async (kind, options, values) => {
  const prediction = await (await stack([1, 3, 1], [layers[kind](options)])).predict(ROW);
  expect(prediction.shape).toEqual([1, 1, values.length, 1]);
  expectValues(prediction, values);
});

const everyLayer = () => [
  layers.resize({ height: 7, width: 9, alignCorners: true }),
  layers.pad({ padding: [[1, 2], 3], mode: 'symmetric' }),
  layers.conv2d({ name: 'conv', filters: 4, kernelSize: 3 }),
  layers.instanceNorm({ name: 'instance' }),
  layers.conv2dTranspose({ name: 'up', filters: 50, kernelSize: [3, 2], strides: 2, outputPadding: [1, 0] }),
  layers.groupNorm({ name: 'group', groups: 5 }),
  layers.instanceNorm({ affine: false }),
  layers.pad({ padding: 1, value: 0.5 }),
];

test("weights have PyTorch's names, layouts and initial values", async () => {
  const weights = await (await stack([4, 5, 3], everyLayer())).getWeights();
  expect(Object.fromEntries(Object.entries(weights).map(([name, { shape }]) => [name, shape]))).toEqual({
    'conv.weight': [4, 3, 3, 3],
    'conv.bias': [4],
    'instance.weight': [4],
    'instance.bias': [4],
    'up.weight': [4, 50, 3, 2],
    'up.bias': [50],
    'group.weight': [50],
    'group.bias': [50],
  });
  expectValues(weights['instance.weight'], [1, 1, 1, 1]);
  expectValues(weights['instance.bias'], [0, 0, 0, 0]);
  // PyTorch takes the fan-in from the weight's second axis, which here is the filters.
  for (const name of ['up.weight', 'up.bias']) {
    expect(Math.max(...weights[name].data.map(Math.abs)) * Math.sqrt(50 * 3 * 2)).toBeCloseTo(0.95, 1);
  }
});

test('a saved model predicts and trains as the original does', async () => {
  const random = seeded(1);
  const data = { x: randomTensor(random, [2, 4, 5, 3]), y: randomTensor(random, [2, 20, 28, 50]) };
  const model = await stack([4, 5, 3], everyLayer());
  const copy = await load(await model.save());
  for (const each of [model, copy]) await each.trainStep(data, { loss: 'mse' });
  expect(await copy.predict(data.x)).toEqual(await model.predict(data.x));
});

test('a padded image that is also an output is still made', async () => {
  const image = input({ shape: [1, 3, 1] });
  const padded = layers.pad({ padding: [0, 1], mode: 'reflect' })(image);
  const sums = layers.conv2d({ filters: 1, kernelSize: [1, 3], kernelInitializer: 'ones', useBias: false })(padded);
  const prediction = await (await build(image, { padded, sums })).predict(ROW);
  expectValues(prediction.padded, [2, 1, 2, 4, 2]);
  expectValues(prediction.sums, [5, 7, 8]);
});

describe('instance norm', () => {
  const shape = [1, 150, 150, 3];
  const normalize = async (data) => (await stack(shape.slice(1), [layers.instanceNorm()])).predict({ data, shape });

  test('loses nothing to a large mean', async () => {
    const steps = randomTensor(seeded(2), shape, -64, 64).data.map((value) => Math.round(value) / 64);
    const [near, far] = [await normalize(steps), await normalize(steps.map((value) => value + 1000))];
    // A mean near 1000 is itself rounded by up to 3e-5, and the deviation is 0.58.
    expect(largestGap(far, near)).toBeLessThan(1e-4);
  });

  test('makes zeros of a flat image', async () => {
    const { data } = await normalize(new Float32Array(150 * 150 * 3).fill(254.3));
    expect(new Set(data)).toEqual(new Set([0]));
  });
});

const mirror = (padding, mode) => layers.pad({ name: 'p', padding, mode });
const conv = () => layers.conv2d({ filters: 1, kernelSize: 1 });

test.each([
  [() => stack([3, 9, 1], [mirror(3, 'reflect')]), /"p".* mirror 3 pixels.* 3 high.* at most 2/],
  [() => stack([9, 3, 1], [mirror(across(0, 4), 'symmetric'), conv()]), /"p".* mirror 4 pixels.* 3 wide.* at most 3/],
  [() => stack([9, 9, 1], [layers.resize({ height: 2, width: 2 }), mirror(2, 'reflect'), conv()]), /"p".* 2 high/],
  [() => stack([9], [mirror(1)]), /"p".* 3 axes/],
  [() => mirror([1, 1, 1, 1]), /padding of layers.pad must be .*\[\[top, bottom\], \[left, right\]\]/],
  [() => mirror(-1), /padding of layers.pad .* -1/],
  [() => mirror(1, 'edge'), /"reflect".* "edge"/],
  [() => layers.pad({ padding: 1, mode: 'reflect', value: 2 }), /value only in the mode "constant"/],
  [() => layers.resize({ height: 4 }), /needs the option "width"/],
  [() => layers.resize({ height: 4, width: 4, interpolation: 'bicubic' }), /"bilinear".* "bicubic"/],
  [() => stack([9, 9], [layers.resize({ name: 'r', height: 4, width: 4 })]), /"r".* 3 axes/],
  [() => layers.groupNorm(), /needs the option "groups"/],
  [() => stack([4, 4, 6], [layers.groupNorm({ name: 'g', groups: 4 })]), /"g".* 6 channels into 4 groups/],
  [() => stack([6], [layers.instanceNorm({ name: 'i' })]), /"i".* at least 2 axes/],
  [() => layers.conv2dTranspose({ filters: 1, kernelSize: 3, padding: 'same', outputPadding: 1 }), /outputPadding/],
  [() => stack([2, 2, 1], [layers.conv2dTranspose({ name: 't', filters: 1, kernelSize: 1, padding: 1 })]), /"t"/],
])('%s is refused', (action, message) => expectFailure(action, 'INVALID_ARGUMENT', message));
