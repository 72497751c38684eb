// The layers of image-to-image networks, and what is fused around a convolution: fused, unfused and in PyTorch.

import { fileURLToPath } from 'node:url';
import { launchBrowser } from '../support/browser.js';
import { randomTensor, relativeError, seeded, tensorsApart } from '../support/numbers.js';
import { startServer } from '../support/server.js';
import { TRIALS } from './image-trials.js';
import { expectSameTraining, referencesFor } from './trial-references.js';
import { initialWeights, runTrial } from './trial.js';

const random = seeded(7);

/** Norms start as ones and zeros, which would hide a weight or a statistic that is left out. */
async function unevenWeights(trial) {
  const weights = await initialWeights(trial);
  for (const [name, { shape }] of Object.entries(weights)) {
    if (shape.length > 1) continue;
    weights[name] = /weight|var/.test(name) ? randomTensor(random, shape, 0.5, 1.5) : randomTensor(random, shape);
  }
  return weights;
}

function expectToAgree(actual, expected) {
  expectSameTraining(actual, expected, 1e-5);
  expect(tensorsApart(actual.weights, expected.weights, 1e-5)).toEqual({});
  expect(relativeError(actual.prediction, expected.prediction)).toBeLessThan(1e-5);
}

let references;
beforeAll(async () => (references = await referencesFor(TRIALS, unevenWeights)));

test.each(Object.keys(TRIALS))('%s', async (title) => {
  const run = (modelOptions) => runTrial({ ...TRIALS[title], modelOptions });
  const [fused, alone, unfused] = [await run({ threads: 4 }), await run({ threads: 1 }), await run({ fuse: false })];
  expectToAgree(unfused, references[title]);
  expectToAgree(fused, references[title]);
  expectToAgree(fused, unfused);
  expect(tensorsApart(alone.gradients, fused.gradients, 0)).toEqual({});
  expect(tensorsApart(alone.weights, fused.weights, 0)).toEqual({});
  expect(relativeError(alone.prediction, fused.prediction)).toBe(0);
});

// That build has fused multiply-adds and another register tile.
describe('in Chromium with relaxed SIMD', () => {
  const titles = Object.keys(TRIALS).filter((title, index) => index % 5 === 0 || /style transfer|U-Net/.test(title));
  let server, browser, page;

  beforeAll(async () => {
    server = await startServer({ isolated: true, mounts: { '/real': fileURLToPath(new URL('.', import.meta.url)) } });
    browser = await launchBrowser();
    page = await browser.open(server.url);
    const { build } = await page.evaluate(async () => (await import('wasmtrain')).engineInfo());
    expect(build).toBe('relaxed-threads');
  });

  afterAll(() => Promise.all([browser?.close(), server?.close()]));

  test.each(titles)('%s', async (title) => {
    const inPage = async (trial) => (await import('/real/trial.js')).runTrial(trial);
    expectToAgree(await page.evaluate(inPage, TRIALS[title]), references[title]);
  });
});
