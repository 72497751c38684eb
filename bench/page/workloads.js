// The models that benchmarks train. `gflop` counts the multiply-adds of one step by the direct algorithm, twice each.

import { layers, sequential } from 'wasmtrain';
import { ImageClassifier } from 'wasmtrain/vision';

function randomData(count, size, classes) {
  return {
    x: Float32Array.from({ length: count * size }, Math.random),
    y: Int32Array.from({ length: count }, () => classes * Math.random()),
  };
}

export function fashionCnn(options) {
  const convolve = (filters) => layers.conv2d({ filters, kernelSize: 3, padding: 'same', activation: 'relu' });
  return sequential(
    { shape: [28, 28, 1] },
    [
      layers.rescale({ scale: 1 / 255 }),
      convolve(32),
      layers.maxPool2d(),
      convolve(64),
      layers.maxPool2d(),
      layers.flatten(),
      layers.dense({ units: 128, activation: 'relu' }),
      layers.dense({ units: 10 }),
    ],
    options,
  );
}

export const WORKLOADS = {
  mlp: {
    gflop: 0.308,
    batchSize: 128,
    steps: 200,
    data: () => randomData(2048, 784, 10),
    create(options) {
      const hidden = [512, 256].map((units) => layers.dense({ units, activation: 'relu' }));
      return sequential({ shape: [784] }, [...hidden, layers.dense({ units: 10 })], options);
    },
  },
  cnn: { gflop: 1.6, batchSize: 64, steps: 60, data: () => randomData(1024, 784, 10), create: fashionCnn },
  resnet18: {
    gflop: 85,
    batchSize: 8,
    steps: 4,
    data: () => randomData(16, 224 * 224 * 3, 1000),
    create: async (options) =>
      (await ImageClassifier.fromPretrained('timm/resnet18.a1_in1k', { hubUrl: '/hub', ...options })).model,
  },
};

/** Gives the model, and a function that trains it with Adam. */
export async function prepare(name, threads) {
  const { create, data, batchSize } = WORKLOADS[name];
  const [model, samples] = [await create({ seed: 1, threads }), data()];
  return {
    model,
    fit: (options) => model.fit(samples, { loss: 'crossEntropy', optimizer: 'adam', batchSize, ...options }),
  };
}

/** The milliseconds between one step and the next, as the page sees them. */
export async function timeSteps(fit, steps) {
  const times = [];
  await fit({ maxSteps: steps + 1, onStep: () => times.push(performance.now()) });
  return times.slice(1).map((time, index) => time - times[index]);
}
