// registerModelFormat, with a small format of its own: JSON that names a file of weights and may include another model.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { input, layers, loadModel, registerModelFormat } from 'wasmtrain';
import { useFolders } from '../support/folders.js';

const newFolder = useFolders();
const json = (value) => new TextEncoder().encode(JSON.stringify({ line: true, ...value }));
const floats = (...values) => new Uint8Array(Float32Array.from(values).buffer);

registerModelFormat({
  name: 'line',
  recognizes: (name, start) => new TextDecoder().decode(start).startsWith('{"line"'),
  async read(file) {
    const { slope = 'slope.bin', includes, training } = JSON.parse(new TextDecoder().decode(await file.read()));
    if (includes) await file.open(includes);
    const stored = await (await file.open(slope))?.read();
    const x = input({ shape: [1] });
    return {
      inputs: x,
      outputs: layers.dense({ name: 'line', units: 1, useBias: false, kernelInitializer: 'ones' })(x),
      weights: stored && { 'line.weight': { data: new Float32Array(stored.buffer), shape: [1, 1] } },
      training,
    };
  },
});

async function using(source, work) {
  const model = await loadModel(source, { threads: 1 });
  return work(model).finally(() => model.dispose());
}

const slopeOf = (source) => using(source, async (model) => (await model.predict([[1]])).data[0]);

test('a file finds those beside it, however it was given', async () => {
  const folder = newFolder();
  await writeFile(join(folder, 'model'), json({ slope: 'a #1.bin' }));
  await writeFile(join(folder, 'alone'), json());
  await writeFile(join(folder, 'a #1.bin'), floats(3));
  expect(await slopeOf(join(folder, 'model'))).toBe(3);
  expect(await slopeOf(pathToFileURL(join(folder, 'model')))).toBe(3);
  expect(await slopeOf(join(folder, 'alone'))).toBe(1);
  expect(await slopeOf(new Blob([json()]))).toBe(1);
  const files = { 'a/model': json({ slope: '../b/w' }), 'a/w': floats(4), 'b/w': floats(5) };
  expect(await slopeOf(files)).toBe(5);
  expect(await slopeOf({ model: json({ slope: 'deep/w' }), w: floats(6) })).toBe(6);
});

test('of several models, the one that no other includes is loaded', async () => {
  expect(await slopeOf({ part: json(), whole: json({ includes: 'part', slope: 'w' }), w: floats(2) })).toBe(2);
  await expect(loadModel({ one: json(), two: json() })).rejects.toThrow('several models: "one", "two"');
});

test("a file's settings serve wherever a call gives none", async () => {
  const training = { loss: 'mse', epochs: 3, batchSize: 1, optimizer: { type: 'sgd', learningRate: 0.125 } };
  const data = { x: [[1], [1]], y: [[3], [3]] };
  await using(json({ training }), async (model) => {
    expect(await model.evaluate(data)).toEqual({ loss: 4 });
    await model.trainStep(data);
    expect(await model.evaluate(data)).toEqual({ loss: 2.25 });

    async function ratesOf(options) {
      const rates = [];
      await model.fit(data, { ...options, onStep: ({ learningRate }) => rates.push(learningRate) });
      return rates;
    }
    expect(await ratesOf()).toEqual(Array(6).fill(0.125));
    expect(await ratesOf({ maxSteps: 8, optimizer: { type: 'sgd', momentum: 0.5 } })).toEqual(Array(8).fill(0.125));
    expect(await ratesOf({ epochs: 1, batchSize: 2, optimizer: 'adam' })).toEqual([0.001]);
  });
});

test('saved models still load', async () => {
  const saved = await using({ model: json(), 'slope.bin': floats(7) }, (model) => model.save());
  expect(await slopeOf(saved)).toBe(7);
  expect(await slopeOf({ 'model.safetensors': saved, other: json() })).toBe(7);
});

test('mistakes are named', async () => {
  expect(() => registerModelFormat({ name: 'half', recognizes: () => true })).toThrow('read of a model format');
  await expect(loadModel(json({ training: { epochs: 0 } }))).rejects.toThrow("epochs of a model file's training");
  const schedule = { type: 'piecewise', points: Array(2).fill([1, 1]) };
  await expect(loadModel(json({ training: { schedule } }))).rejects.toThrow('with steps that rise');
  await expect(loadModel({ 'model.ini': floats(0) })).rejects.toThrow("import 'wasmtrain/nntrainer'");
});
