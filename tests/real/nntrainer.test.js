// The files that NNTrainer publishes, and its layouts against PyTorch.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadModel } from 'wasmtrain';
import { exportNntrainer, readDat } from 'wasmtrain/nntrainer';
import { useFolders } from '../support/folders.js';
import { floatBytes, ini, withModel } from '../support/nntrainer.js';
import { randomTensor, relativeError, seeded } from '../support/numbers.js';
import { DATA } from '../support/paths.js';
import { runPython } from '../support/python.js';

const pathOf = (...steps) => join(DATA, 'nntrainer', ...steps);
const DIGITS = pathOf('mnist/mnist_trainingSet.dat');
const newFolder = useFolders();
const random = seeded(5);

test.each(['mnist.ini', 'mnist_inf.ini'])('%s gets 996 digits right, and its BIN round-trips', (name) =>
  withModel(pathOf('mnist', name), async (model) => {
    const options = name === 'mnist.ini' ? {} : { loss: 'crossEntropy' };
    const { loss, accuracy } = await model.evaluate(await readDat(DIGITS, model), options);
    expect(accuracy).toBeCloseTo(0.996, 6);
    expect(loss).toBeCloseTo(0.049602, 5);
    expect(Buffer.from(await exportNntrainer(model)).equals(readFileSync(pathOf('mnist/model.bin')))).toBe(true);
  }),
);

test('from fresh weights, with the digits pushed one by one, mnist.ini passes 90%', async () => {
  const description = readFileSync(pathOf('mnist/mnist.ini'));
  const saveTo = join(newFolder(), 'model.bin');
  const samples = await withModel(description, async (model) => {
    const { x, y } = await readDat(DIGITS, model);
    expect((await model.evaluate({ x, y })).accuracy).toBeLessThan(0.2);
    // The file's own rate, 1e-4, is meant for its 1,500 epochs.
    const trainer = model.fitStream({ trainSamples: 1000, epochs: 20, optimizer: { learningRate: 3e-3 }, saveTo });
    for (let at = 0; at < 1000; at++) {
      await trainer.push({ x: x.data.subarray(784 * at, 784 * (at + 1)), y: y.data.subarray(10 * at, 10 * (at + 1)) });
    }
    expect((await trainer.done).steps).toBe(20 * 32);
    return { x, y };
  });
  const files = { 'mnist.ini': description, 'model.bin': readFileSync(saveTo) };
  const { accuracy } = await withModel(files, (model) => model.evaluate(samples));
  expect(accuracy).toBeGreaterThan(0.9);
});

const ACCEPTED = {
  'LSTM.ini': [[150528], [10]],
  'LogisticRegression.ini': [[2], [1]],
  'custom_shortcut.ini': [[7, 7, 1280], [2]],
  'mnist_valid.ini': [[28, 28], [10]],
  'product_ratings_model.ini': [[2], [1]],
  'resnet18.ini': [[3, 32, 32], [20]],
  'vgg_small.ini': [[3, 32, 32], [100]],
};

test.each(readdirSync(pathOf('accept')))('%s takes a training step', (name) =>
  withModel(pathOf('accept', name), async (model) => {
    const [x, y] = ACCEPTED[name].map((shape) => randomTensor(random, [2, ...shape], 0, 1));
    const before = await model.predict(x);
    expect(before.shape).toEqual(y.shape);
    expect((await model.trainStep({ x, y })).loss).toBeGreaterThan(0);
    expect(await model.predict(x)).not.toEqual(before);
  }),
);

test.each([
  ['custom_layer.ini', /section \[powlayer\]: .*"custom_pow"/],
  ['tflite_backbone.ini', /section \[MobilenetV2Backbone\]: .*TFLite/],
])('%s is refused', (name, message) =>
  expect(loadModel(pathOf('refuse', name))).rejects.toMatchObject({
    code: 'UNSUPPORTED',
    message: expect.stringMatching(message),
  }),
);

// nntrainer.py has the same network, and reads the same numbers in the file's order.
const EVERY_LAYOUT = {
  Model: {},
  in: { type: 'input', input_shape: '2:6:5' },
  conv: { type: 'conv2d', filters: 3, kernel_size: '3,2', stride: '2,1', padding: '1,0,0,1', activation: 'mish' },
  norm: { type: 'batch_normalization', activation: 'selu' },
  rows: { type: 'fully_connected', unit: 4, activation: 'softmax' },
  across: { type: 'layer_normalization', axis: '3,1', activation: 'sigmoid_gelu' },
  halves: { type: 'split', axis: 3, split_number: 2 },
  first: { type: 'reshape', input_layers: 'halves(0)', target_shape: '1:6:3' },
  lstm: { type: 'lstm', unit: 5, integrate_bias: true },
  second: { type: 'reshape', input_layers: 'halves(1)', target_shape: '1:3:6' },
  gru: { type: 'gru', unit: 2, return_sequences: true, flatten: true },
  out: { type: 'concat', input_layers: 'lstm, gru', axis: 3 },
};

test("every layout of weights is NNTrainer's", async () => {
  const size = await withModel(ini(EVERY_LAYOUT), async (model) => (await exportNntrainer(model)).length / 4);
  const [x, stored] = [randomTensor(random, [4, 2, 6, 5]), randomTensor(random, [size])];
  // The running variances, which follow the convolution's 39 numbers and the 3 means.
  stored.data.set([0.5, 1, 2], 42);
  const bin = floatBytes(stored.data);
  const expected = await runPython(new URL('nntrainer.py', import.meta.url), { x, stored });
  await withModel({ 'model.ini': ini(EVERY_LAYOUT), 'model.bin': bin }, async (model) => {
    expect(relativeError(await model.predict(x), expected)).toBeLessThan(1e-5);
    expect(await exportNntrainer(model)).toEqual(bin);
  });
});
