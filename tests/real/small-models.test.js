// An MLP and a CNN train as they do in PyTorch, in each of the four builds.

import { fileURLToPath } from 'node:url';
import { hideRelaxedSimd, launchBrowser } from '../support/browser.js';
import { randomLabels, randomTensor, seeded } from '../support/numbers.js';
import { startServer } from '../support/server.js';
import { expectSameTraining, referencesFor } from './trial-references.js';
import { runTrial } from './trial.js';

const random = seeded(1);
const dense = (units, activation) => ['dense', { units, activation }];
const conv = (filters) => ['conv2d', { filters, kernelSize: 3, padding: 'same', activation: 'relu' }];

const MODELS = {
  MLP: { list: [dense(128, 'relu'), dense(64, 'relu'), dense(10)], x: randomTensor(random, [64, 784], 0, 1) },
  CNN: {
    list: [conv(32), ['maxPool2d'], conv(64), ['maxPool2d'], ['flatten'], dense(128, 'relu'), dense(10)],
    x: randomTensor(random, [32, 28, 28, 1], 0, 1),
  },
};

const OPTIMIZERS = {
  SGD: { type: 'sgd', learningRate: 0.05 },
  momentum: { type: 'sgd', learningRate: 0.01, momentum: 0.9 },
  Adam: { type: 'adam' },
  AdamW: { type: 'adamw', weightDecay: 0.1 },
};

const trials = {};
for (const [model, { list, x }] of Object.entries(MODELS)) {
  const y = randomLabels(random, [x.shape[0]], 10);
  for (const [name, optimizer] of Object.entries(OPTIMIZERS)) {
    const options = { loss: 'crossEntropy', optimizer, batchSize: 16, maxSteps: 20 };
    trials[`the ${model} with ${name}`] = { list, x, y, options };
  }
}

let references;
beforeAll(async () => (references = await referencesFor(trials)));

test.each(Object.keys(trials))('in Node, %s', async (title) => {
  expectSameTraining(await runTrial(trials[title]), references[title], 1e-3);
});

describe.each([
  ['relaxed-threads', true],
  ['relaxed', false],
  ['simd', false],
])('in Chromium with the %s build', (build, isolated) => {
  let server, browser, page;

  beforeAll(async () => {
    server = await startServer({ isolated, mounts: { '/real': fileURLToPath(new URL('.', import.meta.url)) } });
    browser = await launchBrowser();
    page = await browser.open(server.url);
    if (build === 'simd') await page.evaluate(hideRelaxedSimd);
    expect(await page.evaluate(async () => (await import('wasmtrain')).engineInfo())).toMatchObject({ build });
  });

  afterAll(() => Promise.all([browser?.close(), server?.close()]));

  test.each(Object.keys(trials))('%s', async (title) => {
    const inPage = async (trial) => {
      const { gradients, losses } = await (await import('/real/trial.js')).runTrial(trial);
      return { gradients, losses };
    };
    expectSameTraining(await page.evaluate(inPage, trials[title]), references[title], 1e-3);
  });
});
