// A batch norm cannot take statistics over a single value.

import { layers, sequential } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { seeded, tensorsApart } from '../support/numbers.js';

const newFolder = useFolders();
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const random = seeded(1);
const x = Array.from({ length: 9 }, () => Array.from({ length: 4 }, random));
const y = x.map(([first]) => Number(first > 0.5));
const OPTIONS = { loss: 'crossEntropy', optimizer: { type: 'sgd', learningRate: 0.1 } };
const REFUSAL = { code: 'INVALID_ARGUMENT', message: expect.stringMatching(/"norm" cannot take statistics/) };

async function create(before = []) {
  const stack = [
    layers.dense({ units: 5 }),
    layers.batchNorm({ name: 'norm' }),
    layers.flatten(),
    layers.dense({ units: 2 }),
  ];
  return opened[opened.push(await sequential({ shape: [4] }, [...before, ...stack], { seed: 1, threads: 1 })) - 1];
}

test('batches of one are refused, and leave the model and the checkpoint free for larger ones', async () => {
  const model = await create();
  const before = await model.getWeights();
  const one = { x: [x[0]], y: [y[0]] };
  const checkpoint = { name: 'run', store: newFolder() };
  await expect(model.fit({ x, y }, { ...OPTIONS, batchSize: 1, checkpoint })).rejects.toMatchObject(REFUSAL);
  await expect(model.fit({ x, y }, { ...OPTIONS, batchSize: 1, accumulate: 4 })).rejects.toMatchObject(REFUSAL);
  await expect(model.fit(one, OPTIONS)).rejects.toMatchObject(REFUSAL);
  await expect(model.trainStep(one, OPTIONS)).rejects.toMatchObject(REFUSAL);
  const stream = model.fitStream({ ...OPTIONS, batchSize: 1 });
  await stream.push({ x: x[0], y: y[0] });
  await expect(stream.done).rejects.toMatchObject(REFUSAL);
  expect(await model.getWeights()).toEqual(before);
  expect((await model.fit({ x, y }, { ...OPTIONS, batchSize: 4, checkpoint })).steps).toBe(3);
});

test('one sample will do if it has several rows, or the layer is frozen', async () => {
  const [rows, frozen] = [await create([layers.reshape({ targetShape: [2, 2] })]), await create()];
  await frozen.setTrainable((name) => !name.startsWith('norm.'));
  for (const model of [rows, frozen]) expect((await model.fit({ x, y }, { ...OPTIONS, batchSize: 1 })).steps).toBe(9);
});

describe('a sample that is left over', () => {
  const inOrder = { ...OPTIONS, batchSize: 4, shuffle: false };

  test('is trained with the statistics of a whole batch, in which it alone counts', async () => {
    const [model, twin] = [await create(), await create()];
    const losses = [];
    await model.fit({ x, y }, { ...inOrder, onStep: ({ loss }) => losses.push(loss) });
    await twin.fit({ x: x.slice(0, 8), y: y.slice(0, 8) }, inOrder);
    const { loss } = await twin.trainStep({ x: x.slice(5), y: y.slice(5), sampleWeight: [0, 0, 0, 4] }, OPTIONS);
    expect(losses[2]).toBeCloseTo(loss, 6);
    expect(await model.getWeights()).toEqual(await twin.getWeights());
  });

  test.each([1, 3])('gives the same among replicas, with accumulate: %i', async (accumulate) => {
    const [model, group] = [await create(), await create()];
    await model.fit({ x, y }, { ...inOrder, accumulate });
    await group.fit({ x, y }, { ...inOrder, accumulate, replicas: 2 });
    const [expected, weights] = [await model.getWeights(), await group.getWeights()];
    expect(tensorsApart(weights, expected, 1e-5)).toEqual({});
  });

  test('resumes to the same bits from just before it', async () => {
    const [whole, cut, resumed] = [await create(), await create(), await create()];
    const options = { ...OPTIONS, batchSize: 4, epochs: 2 };
    const checkpoint = { name: 'run', store: newFolder() };
    await whole.fit({ x, y }, options);
    await cut.fit({ x, y }, { ...options, checkpoint, maxSteps: 2 });
    expect(await resumed.fit({ x, y }, { ...options, checkpoint })).toMatchObject({ resumedFrom: 2, steps: 6 });
    expect(await resumed.getWeights()).toEqual(await whole.getWeights());
  });

  test.each([
    ['is trained in a stream too', 9, 9],
    ['waits in an endless stream', undefined, 8],
  ])('%s', async (_, trainSamples, trained) => {
    const [model, twin] = [await create(), await create()];
    const stream = model.fitStream({ ...inOrder, trainSamples });
    for (const [place, sample] of x.entries()) await stream.push({ x: sample, y: y[place] });
    await stream.close();
    await stream.done;
    await twin.fit({ x: x.slice(0, trained), y: y.slice(0, trained) }, inOrder);
    expect(await model.getWeights()).toEqual(await twin.getWeights());
  });
});
