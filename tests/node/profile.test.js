import { layers } from 'wasmtrain';
import { classifier, clusters, expectFailure, stack } from '../support/small-models.js';

const loss = 'crossEntropy';
const stateful = () => classifier([layers.batchNorm({ name: 'norm' }), layers.dropout({ rate: 0.3 })]);
const flopsOf = ({ layers: rows }) =>
  Object.fromEntries(
    rows.filter(({ flops }) => flops > 0).map(({ layer, pass, flops }) => [`${layer} ${pass}`, flops]),
  );

test('a profile counts the FLOPs of each layer and pass, and its times add up', async () => {
  const profile = await (await stateful()).profile(clusters(10), { loss, optimizer: 'sgd' });

  // The first layer needs no gradient of its input.
  expect(flopsOf(profile)).toEqual({
    'hidden forward': 2 * 10 * 4 * 8,
    'head forward': 2 * 10 * 8 * 3,
    'head backward': 4 * 10 * 8 * 3,
    'hidden backward': 2 * 10 * 4 * 8,
  });
  expect(profile.flops).toBe(2720);
  expect(profile.layers.at(-1)).toMatchObject({ op: 'sgd', pass: 'update' });
  expect(profile.layers.every(({ milliseconds }) => milliseconds > 0)).toBe(true);
  expect(profile.ops.reduce((sum, row) => sum + row.milliseconds, 0)).toBeCloseTo(profile.milliseconds);
  expect(String(profile)).toMatch(/^layer +op +pass +ms .*\nhidden +dense +forward [^]*\ntotal .* 100\.0%/);
});

test('without targets a profile is of the forward pass', async () => {
  const profile = await (await stateful()).profile({ x: clusters(10).x }, { steps: 1 });
  expect(flopsOf(profile)).toEqual({ 'hidden forward': 640, 'head forward': 480 });
  expect(profile.layers.every(({ pass }) => pass === 'forward')).toBe(true);
});

test('without data a profile is of training on a made-up batch', async () => {
  expect((await (await stateful()).profile()).flops).toBe(32 * 272);

  const words = [layers.embedding({ inputDim: 5, outputDim: 4 }), layers.dense({ name: 'head', units: 5 })];
  const profile = await (await stack([null], words)).profile(undefined, { loss, batchSize: 2, sequenceLength: 7 });
  expect(flopsOf(profile)).toEqual({ 'head forward': 2 * 14 * 20, 'head backward': 4 * 14 * 20 });
});

test("a profile leaves weights, statistics, random numbers and trainStep's optimizer as they were", async () => {
  const [profiled, plain] = [await stateful(), await stateful()];
  for (const model of [profiled, plain]) await model.trainStep(clusters(10), { loss });
  await profiled.profile(clusters(12, 2), { optimizer: { type: 'adamw', learningRate: 1 } });
  for (const model of [profiled, plain]) await model.trainStep(clusters(10));
  expect(await profiled.save()).toEqual(await plain.save());
});

test('a profile refuses what a step would', async () => {
  const model = await stateful();
  await expectFailure(() => model.profile(clusters(4)), 'INVALID_ARGUMENT', /profile needs the option "loss"/);
  await expectFailure(() => model.profile(clusters(4), { loss, steps: 0 }), 'INVALID_ARGUMENT', /steps of profile/);
  await expectFailure(
    () => model.profile(clusters(4), { loss, batchSize: 2 }),
    'INVALID_ARGUMENT',
    /only without data/,
  );
  await expectFailure(() => model.profile(7), 'INVALID_ARGUMENT', /The data must be an object/);
});
