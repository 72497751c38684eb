import { layers } from 'wasmtrain';
import { MemoryStore } from '../support/memory-store.js';
import { randomLabels, randomTensor, seeded, tensorsApart } from '../support/numbers.js';
import { expectFailure, stack } from '../support/small-models.js';

const MB = 1e6;
const SHAPE = [24, 24, 3];
const RUN = { loss: 'crossEntropy', batchSize: 32, maxSteps: 2, optimizer: { type: 'sgd', learningRate: 0.1 } };

/** Its activations are far larger than its weights. */
function deep(extra = () => [], depth = 8) {
  const block = () => [layers.conv2d({ filters: 16, kernelSize: 1, activation: 'tanh' }), ...extra()];
  const blocks = Array.from({ length: depth }, block).flat();
  return stack(SHAPE, [...blocks, layers.globalAveragePool2d(), layers.dense({ units: 3 })]);
}
const dropout = () => [layers.dropout({ rate: 0.2 })];
const normed = () => deep(() => [layers.batchNorm(), ...dropout()]);

function images(count, seed = 1) {
  const random = seeded(seed);
  return { x: randomTensor(random, [count, ...SHAPE]), y: randomLabels(random, [count], 3) };
}

/** Runs `fit` on a new model, and gives all that came of it. */
async function train(create, data, options) {
  const [model, warnings] = [await create(), []];
  const estimate = await model.estimateMemory({ ...RUN, ...options }, data);
  const result = await model.fit(data, { ...RUN, ...options, onWarning: ({ message }) => warnings.push(message) });
  const memory = await model.memory();
  return { ...result, ...memory, estimate, warnings, weights: await model.getWeights() };
}

function expectNear(estimate, measured) {
  for (const name of ['heapBytes', 'weightBytes', 'activationBytes']) {
    expect({ name, isNear: Math.abs(estimate[name] / measured[name] - 1) < 0.1 }).toEqual({ name, isNear: true });
  }
}

test('under any limit that it accepts, a run with batch norm and dropout gives the same bits', async () => {
  const [data, options, random] = [images(80), { validation: 0.2, optimizer: 'adam', maxSteps: 3 }, seeded(5)];
  const free = await train(normed, data, options);
  const least = await (await normed()).estimateMemory({ ...RUN, ...options, memoryLimit: 1 }, data);
  expect(least.heapBytes).toBeLessThan(0.75 * free.heapBytes);

  for (const share of [0, random(), random(), 1]) {
    const memoryLimit = least.heapBytes + share * (free.heapBytes - least.heapBytes);
    const limited = await train(normed, data, { ...options, memoryLimit });
    expect(limited.heapBytes).toBeLessThanOrEqual(memoryLimit);
    expectNear(limited.estimate, limited);
    expect([limited.weights, limited.history, limited.warnings]).toEqual([free.weights, free.history, []]);
  }
});

test('a batch is split where recomputing is not enough, which changes only rounding', async () => {
  const create = () => deep(dropout);
  const data = { ...images(75), sampleWeight: randomTensor(seeded(2), [75], 0, 2).data };
  const options = { validation: images(40, 3), accumulate: 2, classWeight: [1, 2, 3], clipNorm: 0.01 };
  const free = await train(create, data, options);
  const split = await train(create, data, { ...options, memoryLimit: 5 * MB });

  expect(split.heapBytes).toBeLessThanOrEqual(5 * MB);
  expect(split.warnings).toEqual([expect.stringMatching(/batches of 32 run \d+ at a time/)]);
  expect(tensorsApart(split.weights, free.weights, 1e-6)).toEqual({});
  expect(split.history[0].valLoss).toBeCloseTo(free.history[0].valLoss, 5);
  expect(split.history[0].loss).toBeCloseTo(free.history[0].loss, 5);
});

// The mean over tokens sees the padding.
const reader = () =>
  stack(
    [null],
    [
      layers.embedding({ inputDim: 9, outputDim: 256 }),
      ...Array.from({ length: 3 }, () => layers.dense({ units: 256, activation: 'tanh' })),
      layers.globalAveragePool1d(),
      layers.dense({ units: 3 }),
    ],
  );

function sentences(count) {
  const random = seeded(4);
  const x = Array.from({ length: count }, () => [...randomLabels(random, [1 + Math.floor(64 * random())], 9).data]);
  return { x, y: randomLabels(random, [count], 3) };
}

test('the pieces of a batch of sequences are padded as the whole batch is', async () => {
  const free = await train(reader, sentences(64), { shuffle: false });
  const split = await train(reader, sentences(64), { shuffle: false, memoryLimit: 7 * MB });
  expect(split.warnings).toHaveLength(1);
  expect(tensorsApart(split.weights, free.weights, 1e-6)).toEqual({});
});

test('if nothing fits, the error comes before the memory is taken, and names a limit that works', async () => {
  const [model, data] = [await normed(), images(400)];
  const [before, weights] = [await model.memory(), await model.getWeights()];
  const error = await model.fit(data, { ...RUN, memoryLimit: 4 * MB }).catch((thrown) => thrown);

  expect(error.code).toBe('OUT_OF_MEMORY');
  expect(error.message).toMatch(/but it is 4 MB.*activations.*layer "batchNorm_1".*smaller batchSize/);
  expect((await model.memory()).heapBytes).toBeLessThan(before.heapBytes + 0.5 * MB);
  expect(await model.getWeights()).toEqual(weights);

  const memoryLimit = MB * Number(/needs a memoryLimit of (\d+) MB/.exec(error.message)[1]);
  await expectFailure(() => model.fit(data, { ...RUN, memoryLimit: memoryLimit - 2 * MB }), 'OUT_OF_MEMORY', /needs/);
  // The later runs find the heap as the earlier ones left it.
  for (let run = 0; run < 3; run++) await model.fit(data, { ...RUN, memoryLimit });
  expect((await model.memory()).heapBytes).toBeLessThanOrEqual(memoryLimit);
  await model.fit(data, RUN);
  expect((await model.memory()).heapBytes).toBeGreaterThan(memoryLimit);
});

test('replicas recompute under a limit, with the same bits', async () => {
  // The last batch has one sample, which leaves a replica idle.
  const [data, options] = [images(33), { validation: images(3, 2), batchSize: 32, replicas: 2, maxSteps: 3 }];
  const free = await train(normed, data, options);
  const { heapBytes } = await (await normed()).estimateMemory({ ...RUN, ...options, memoryLimit: 1 }, data);
  const limited = await train(normed, data, { ...options, memoryLimit: heapBytes });

  expect(limited.activationBytes).toBeLessThan(0.75 * free.activationBytes);
  expect(limited.heapBytes).toBeLessThanOrEqual(heapBytes);
  expect([limited.weights, limited.history, limited.warnings]).toEqual([free.weights, free.history, []]);
});

test('replicas split no batch, and their refusal says so', async () => {
  const [model, data, options] = [await deep(), images(128), { ...RUN, batchSize: 128, replicas: 2 }];
  const error = await model.fit(data, { ...options, memoryLimit: 8 * MB }).catch((thrown) => thrown);
  expect(error.code).toBe('OUT_OF_MEMORY');
  expect(error.message).toMatch(/Replicas do not split.*smaller batchSize/);

  const memoryLimit = MB * Number(/needs a memoryLimit of (\d+) MB/.exec(error.message)[1]);
  await model.fit(data, { ...options, memoryLimit });
  expect((await model.memory()).heapBytes).toBeLessThanOrEqual(memoryLimit);
});

test('a run resumes under another limit, with the same bits', async () => {
  const data = images(64);
  const checkpoint = { name: 'run', store: new MemoryStore() };
  const whole = await train(normed, data, { maxSteps: 4 });
  const first = await train(normed, data, { checkpoint, memoryLimit: 0.8 * whole.heapBytes });
  const second = await train(normed, data, { checkpoint, maxSteps: 4 });
  expect(first.heapBytes).toBeLessThanOrEqual(0.8 * whole.heapBytes);
  expect([first.checkpointError, second.resumedFrom, second.weights]).toEqual([undefined, 2, whole.weights]);
});

test('predictions during a limited run stay under its limit', async () => {
  const [model, data] = [await normed(), images(32)];
  const memoryLimit = 0.7 * (await model.estimateMemory(RUN, data)).heapBytes;
  const seen = [];
  const onEpoch = async () => seen.push(await model.predict(images(8).x));
  await model.fit(data, { ...RUN, memoryLimit, onEpoch });
  expect((await model.memory()).heapBytes).toBeLessThanOrEqual(memoryLimit);
  expect(tensorsApart({ last: seen[1] }, { last: await model.predict(images(8).x) }, 1e-6)).toEqual({});
});

test('trainStep and profile take a limit', async () => {
  const [free, limited, data] = [await normed(), await normed(), images(32)];
  const { loss } = RUN;
  for (let step = 0; step < 2; step++) await free.trainStep(data, { loss });
  const memoryLimit = 0.7 * (await free.memory()).heapBytes;
  for (let step = 0; step < 2; step++) await limited.trainStep(data, { loss, memoryLimit });
  const { ops } = await limited.profile(data, { memoryLimit, steps: 1 });

  expect(ops.map(({ pass }) => pass)).toContain('recompute');
  expect((await limited.memory()).heapBytes).toBeLessThanOrEqual(memoryLimit);
  expect(await limited.getWeights()).toEqual(await free.getWeights());
  await expectFailure(() => limited.trainStep(data, { memoryLimit: 3 * MB }), 'OUT_OF_MEMORY', /memoryLimit/);
});

test.each([
  ['images', normed, (count) => Array.from({ length: count }, (_, seed) => images(1, seed)), 0.75],
  ['sequences', reader, (count) => sentences(count).x.map((x, index) => ({ x: [x], y: [index % 3] })), 0.95],
])('a stream of %s stays under a limit', async (_, create, samplesOf, share) => {
  async function stream(memoryLimit) {
    const model = await create();
    const trainer = model.fitStream({ ...RUN, trainSamples: 64, memoryLimit });
    for (const { x, y } of samplesOf(64)) await trainer.push({ x: x.data ?? x[0], y: (y.data ?? y)[0] });
    await trainer.done;
    return { ...(await model.memory()), weights: await model.getWeights() };
  }
  const free = await stream();
  const limited = await stream(share * free.heapBytes);
  expect(limited.heapBytes).toBeLessThanOrEqual(share * free.heapBytes);
  expect(limited.weights).toEqual(free.weights);
});

describe('estimateMemory', () => {
  const wide = () => stack(SHAPE, [layers.flatten(), layers.dense({ units: 512 }), layers.dense({ units: 3 })]);

  test.each([
    ['sgd', wide, {}],
    ['momentum and accumulation', wide, { optimizer: { type: 'sgd', momentum: 0.9 }, accumulate: 2 }],
    ['adam, early stopping and validation', wide, { optimizer: 'adam', earlyStopping: true, validation: 0.5 }],
    ['a checkpoint', wide, { checkpoint: { name: 'run', everySteps: 2, store: new MemoryStore() } }],
    ['deep activations', normed, { validation: 0.5 }],
  ])('is near the heap with %s, which does not grow after the first step', async (_, create, more) => {
    const [model, data, options] = [await create(), images(128), { ...RUN, maxSteps: 5, ...more }];
    const before = await model.memory();
    const estimates = [
      await model.estimateMemory(options, data),
      await model.estimateMemory({ ...options, samples: 128 }),
    ];
    expect((await model.memory()).heapBytes).toBeLessThan(before.heapBytes + 0.5 * MB);

    const heaps = [];
    await model.fit(data, { ...options, onStep: () => heaps.push(model.memory()) });
    const measured = await model.memory();
    for (const estimate of estimates) expectNear(estimate, measured);
    expect((await heaps[0]).heapBytes).toBe(measured.heapBytes);
    expectNear(await model.estimateMemory(options, data), measured);
  });

  test('needs the length of sequences, from data or as an option', async () => {
    const model = await reader();
    await expectFailure(() => model.estimateMemory(), 'INVALID_ARGUMENT', /sequenceLength/);
    const estimate = await model.estimateMemory({ ...RUN, sequenceLength: 64 });
    await model.fit(sentences(64), RUN);
    expectNear(estimate, await model.memory());
  });
});
