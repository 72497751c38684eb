// Small models for tests of the API. Each is disposed of when its test ends.

import { afterEach, expect } from '@jest/globals';
import * as wasmtrain from 'wasmtrain';
import { randomTensor, seeded } from './numbers.js';

const { layers, WasmTrainError } = wasmtrain;
const DEFAULTS = { seed: 1, threads: 1 };
const open = [];

afterEach(() => Promise.all(open.splice(0).map((model) => model.dispose())));

async function track(creation) {
  const model = await creation;
  open.push(model);
  return model;
}

export const stack = (shape, list, options) =>
  track(wasmtrain.sequential({ shape }, list, { ...DEFAULTS, ...options }));
export const build = (inputs, outputs) => track(wasmtrain.createModel({ inputs, outputs }, DEFAULTS));
export const load = (source, options) => track(wasmtrain.loadModel(source, { threads: 1, ...options }));

/** Takes `clusters`. `between` goes before the head. */
export function classifier(between = [], options = {}) {
  const hidden = layers.dense({ name: 'hidden', units: 8, activation: 'tanh' });
  return stack([4], [hidden, ...between, layers.dense({ name: 'head', units: 3 })], options);
}

/** Samples of 4 values in 3 classes that are easy to tell apart. */
export function clusters(count, seed = 1) {
  const { data: x } = randomTensor(seeded(seed), [count, 4], -0.5, 0.5);
  const y = Int32Array.from({ length: count }, (_, sample) => sample % 3);
  y.forEach((label, sample) => (x[4 * sample + label] += 1.5));
  return { x, y };
}

/** Runs `fit`, and adds what `onStep` saw to its result. */
export async function fitWithReports(model, data, options) {
  const reports = [];
  const result = await model.fit(data, { loss: 'crossEntropy', ...options, onStep: (each) => reports.push(each) });
  return { ...result, reports };
}

export function expectValues({ data }, values, digits = 5) {
  expect([...data]).toEqual(Array.from(values, (value) => expect.closeTo(value, digits)));
}

/** `action` may throw or reject. */
export async function expectFailure(action, code, message) {
  const error = await Promise.resolve()
    .then(action)
    .then(
      () => 'no error',
      (thrown) => thrown,
    );
  expect(error).toBeInstanceOf(WasmTrainError);
  expect({ code: error.code, message: error.message }).toEqual({ code, message: expect.stringMatching(message) });
}
