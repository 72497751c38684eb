import { layers } from 'wasmtrain';
import { stack } from '../support/small-models.js';

const network = (options) =>
  stack(
    [4, 4, 3],
    [
      layers.resize({ name: 'up', height: 8, width: 8 }),
      layers.conv2d({ name: 'conv', filters: 5, kernelSize: 3 }),
      layers.batchNorm({ name: 'norm' }),
      layers.flatten({ name: 'flat' }),
      layers.dense({ name: 'head', units: 2, activation: 'tanh' }),
    ],
    options,
  );
const fusionsOf = (summary) => summary.layers.flatMap(({ fused }) => fused.map(({ op, into }) => `${op} > ${into}`));

test('a summary lists layers, shapes, parameters and bytes', async () => {
  const model = await network();
  await model.setTrainable((name) => name.startsWith('head.'));
  const summary = await model.summary();

  const rows = summary.layers.map((row) => [row.name, row.shape, row.parameters, row.weightBytes, row.outputBytes]);
  expect(rows.slice(1)).toEqual([
    ['up', [8, 8, 3], 0, 0, 768],
    ['conv', [6, 6, 5], 140, 560, 720],
    ['norm', [6, 6, 5], 10, 80, 720],
    ['flat', [180], 0, 0, 720],
    ['head', [2], 362, 1448, 8],
  ]);
  const { weightBytes } = await model.memory();
  expect(summary).toMatchObject({ parameters: 512, trainableParameters: 362, weightBytes });
  expect(String(summary)).toMatch(/\nup +resize +resize into conv +\[8, 8, 3\] +768\n[^]*\ntotal +512 +362 +2,088$/);
});

test('a summary says what is fused, in prediction and in training', async () => {
  const model = await network();
  expect(fusionsOf(await model.summary())).toEqual(['resize > conv', 'batchNorm > conv', 'tanh > head']);
  expect(fusionsOf(await model.summary({ training: true }))).toEqual(['resize > conv', 'tanh > head']);
  expect(fusionsOf(await (await network({ fuse: false })).summary())).toEqual([]);
});

test('a summary leaves the length of a sequence open', async () => {
  const model = await stack([null], [layers.embedding({ inputDim: 9, outputDim: 4 })]);
  expect((await model.summary()).layers[1]).toMatchObject({ shape: [-1, 4], outputBytes: 16, parameters: 36 });
});
