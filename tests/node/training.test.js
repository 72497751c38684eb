import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { engineInfo, layers } from 'wasmtrain';
import { randomLabels, randomTensor, seeded, tensorsApart } from '../support/numbers.js';
import { classifier, clusters, expectFailure, expectValues, fitWithReports, stack } from '../support/small-models.js';

const loss = 'crossEntropy';
const SGD = { type: 'sgd', learningRate: 0.25 };

async function weightsAfter(data, options, between) {
  const model = await classifier(between);
  await model.fit(data, { loss, optimizer: SGD, shuffle: false, ...options });
  return model.getWeights();
}

/** y = w x, with w = 1. */
const line = () => stack([1], [layers.dense({ name: 'line', units: 1, useBias: false, kernelInitializer: 'ones' })]);
const slopeOf = async (model) => (await model.getWeights())['line.weight'].data[0];

test('fit learns, and reports every step and epoch', async () => {
  const model = await classifier();
  const seen = [];
  const options = { epochs: 10, batchSize: 16, optimizer: { type: 'adam', learningRate: 0.05 }, validation: 0.2 };
  const onEpoch = (report) => seen.push(report);
  const { steps, resumedFrom, history, reports } = await fitWithReports(model, clusters(50), { ...options, onEpoch });

  expect([steps, resumedFrom]).toEqual([30, 0]);
  expect(reports.map(({ step, totalSteps, epoch }) => [step, totalSteps, epoch])).toEqual(
    Array.from({ length: 30 }, (_, index) => [index + 1, 30, Math.floor(index / 3) + 1]),
  );
  expect(reports.every(({ samplesPerSecond: speed }) => speed > 0 && speed < Infinity)).toBe(true);
  expect(reports.at(-1).secondsLeft).toBe(0);
  expect(history).toEqual(seen);
  expect(history[0].loss).toBeCloseTo((16 * reports[0].loss + 16 * reports[1].loss + 8 * reports[2].loss) / 40, 6);
  const small = expect.closeTo(0, 1);
  expect(history[9]).toEqual({ epoch: 10, loss: small, accuracy: 1, valLoss: small, valAccuracy: 1 });
  expect(await model.evaluate(clusters(30, 2), { loss })).toEqual({ loss: small, accuracy: 1 });
});

test.each([
  ['mse', [0, 0], (0.25 + 9) / 2],
  ['mae', [0, 0], (0.5 + 3) / 2],
  ['huber', [0, 0], (0.125 + 2.5) / 2],
  ['binaryCrossEntropy', [true, false], (Math.log1p(Math.exp(-0.5)) + Math.log1p(Math.exp(3))) / 2],
])('%s is a mean over the samples', async (name, y, expected) => {
  const metrics = await (await line()).evaluate({ x: [0.5, 3], y }, { loss: name, batchSize: 1 });
  expect(metrics).toEqual({ loss: expect.closeTo(expected, 5), ...(y[0] && { accuracy: 0.5 }) });
});

test('an epoch takes each sample once, in a new order unless shuffle is off', async () => {
  const x = [1, 2, 3, 4, 5, 6, 7, 8];
  const options = { loss: 'mae', epochs: 2, batchSize: 1, optimizer: { learningRate: 0 } };
  const orderWith = async (shuffle) => {
    const { reports } = await fitWithReports(await line(), { x, y: x.map(() => 0) }, { ...options, shuffle });
    return [reports.slice(0, 8), reports.slice(8)].map((epoch) => epoch.map((report) => report.loss));
  };
  expect(await orderWith(false)).toEqual([x, x]);
  const [first, second] = await orderWith(undefined);
  expect([first.toSorted(), second.toSorted()]).toEqual([x, x]);
  expect(new Set([x, first, second].map(String)).size).toBe(3);
});

test.each([
  [{ maxSteps: 7 }, 7, 3],
  [{ maxSteps: 7, epochs: 2 }, 6, 2],
  [{ accumulate: 2, epochs: 2 }, 4, 2],
  [{ batchSize: 2 ** 31 - 1, accumulate: 2 ** 31 - 1 }, 1, 1],
])('%j makes %d steps in %d epochs', async (options, steps, epochs) => {
  const result = await (await classifier()).fit(clusters(10), { loss, batchSize: 4, ...options });
  expect([result.steps, result.history.length]).toEqual([steps, epochs]);
});

test('onEpoch is awaited, and onStep is not', async () => {
  const model = await classifier();
  const data = clusters(12);
  const measured = [];
  const onEpoch = async () => {
    await new Promise((resolve) => setTimeout(resolve, 20));
    measured.push((await model.evaluate(data)).loss);
  };
  const onStep = () => new Promise(() => {});
  const { history } = await model.fit(data, { loss, epochs: 3, validation: data, onEpoch, onStep });
  expect(measured).toEqual(history.map(({ valLoss }) => valLoss));
});

test('accumulating equals a larger batch, dropout and a partial batch included', async () => {
  const [data, between] = [clusters(22), [layers.dropout({ rate: 0.3 })]];
  const whole = await weightsAfter(data, { batchSize: 12, epochs: 2 }, between);
  const inParts = await weightsAfter(data, { batchSize: 4, accumulate: 3, epochs: 2 }, between);
  expect(tensorsApart(inParts, whole, 1e-5)).toEqual({});
});

test.each([
  [0.5, 0.875],
  [100, 0.5],
])('clipNorm %d limits a gradient of 2', async (clipNorm, slope) => {
  const model = await line();
  await model.fit({ x: [1], y: [0] }, { loss: 'mse', optimizer: SGD, clipNorm });
  expect(await slopeOf(model)).toBeCloseTo(slope, 5);
});

test.each([
  ['constant', [1, 1, 1, 1]],
  [{ type: 'warmup', warmupSteps: 2 }, [0.5, 1, 1, 1]],
  ['linear', [1, 0.75, 0.5, 0.25]],
  [{ type: 'linear', warmupRatio: 0.5, finalRatio: 0.5 }, [0.5, 1, 1, 0.75]],
  [{ type: 'cosine', warmupSteps: 4 }, [0.25, 0.5, 0.75, 1]],
  ['cosine', [1, 0.853553, 0.5, 0.146447]],
  ['step', [1, 1, 0.1, 0.1]],
  [{ type: 'exponential', gamma: 0.25 }, [1, 0.5, 0.25, 0.125]],
])('the schedule %j', async (schedule, rates) => {
  const model = await line();
  const options = { loss: 'mae', epochs: 2, batchSize: 1, optimizer: { type: 'sgd', learningRate: 1 }, schedule };
  const { reports } = await fitWithReports(model, { x: [1, 1], y: [9, 9] }, options);
  expectValues({ data: reports.map(({ learningRate }) => learningRate) }, rates);
  expect(await slopeOf(model)).toBeCloseTo(
    rates.reduce((sum, rate) => sum + rate, 1),
    5,
  );
});

describe('weights on samples', () => {
  test('sampleWeight scales the loss and the gradient of each', async () => {
    const model = await line();
    const data = { x: [1, 2], y: [0, 0], sampleWeight: [3, 0] };
    expect(await model.evaluate(data, { loss: 'mse' })).toEqual({ loss: 1.5 });
    await model.fit(data, { loss: 'mse', optimizer: SGD });
    expect(await slopeOf(model)).toBe(1 - 0.25 * 3);
  });

  test.each([[[1, 1, 2]], [{ 2: 2 }]])('classWeight %j equals having that class twice', async (classWeight) => {
    const { x, y } = clusters(3);
    const repeated = await weightsAfter({ x: [...x, ...x.slice(8)], y: [...y, 2] });
    expect(tensorsApart(await weightsAfter({ x, y }, { classWeight }), repeated, 1e-6)).toEqual({});
  });

  test('a batch in which nothing has weight has a loss of 0', async () => {
    const options = { classWeight: { 0: 0 }, batchSize: 1, shuffle: false };
    const { reports, history } = await fitWithReports(await classifier(), clusters(3), options);
    expect(reports[0].loss).toBe(0);
    expect(history[0].loss).toBeCloseTo((reports[1].loss + reports[2].loss) / 2, 6);
  });
});

test('a share for validation is never trained on', async () => {
  const x = [1, 2, 4, 8, 16, 32, 64, 128];
  const options = { loss: 'mae', epochs: 3, batchSize: 1, optimizer: { learningRate: 0 }, validation: 0.25 };
  const { reports, history } = await fitWithReports(await line(), { x, y: x.map(() => 0) }, options);
  const trained = new Set(reports.map((report) => report.loss));
  const heldOut = x.filter((value) => !trained.has(value));
  expect(heldOut).toHaveLength(2);
  expect(history.map(({ valLoss }) => valLoss)).toEqual(Array(3).fill((heldOut[0] + heldOut[1]) / 2));
});

// The slope rises by 0.25 an epoch, and suits the validation set best after the second.
test.each([
  [true, 5, 1.5],
  [{ patience: 1 }, 3, 1.5],
  [{ patience: 2, restoreBestWeights: false }, 4, 2],
  [{ patience: 1, minDelta: 0.3 }, 2, 1.25],
  [{ monitor: 'loss' }, 8, 3],
  [false, 8, 3],
])('earlyStopping %j ends after %d epochs', async (earlyStopping, epochs, slope) => {
  const model = await line();
  const options = { loss: 'mae', optimizer: SGD, epochs: 8, validation: { x: [1], y: [1.5] }, earlyStopping };
  const { history } = await model.fit({ x: [1], y: [9] }, options);
  expect([history.length, await slopeOf(model)]).toEqual([epochs, slope]);
});

test("trainStep keeps the optimizer's state, and each fit starts it afresh", async () => {
  const data = clusters(6);
  const options = { loss, optimizer: { ...SGD, momentum: 0.9 } };
  const [stepped, refitted] = [await classifier(), await classifier()];
  for (let step = 0; step < 3; step++) {
    await stepped.trainStep(data, options);
    await stepped.predict(data.x);
    expect((await refitted.fit(data, { ...options, shuffle: false })).steps).toBe(1);
  }
  expect(await stepped.getWeights()).toEqual(await weightsAfter(data, { ...options, epochs: 3 }));
  expect(await refitted.getWeights()).toEqual(await weightsAfter(data, { epochs: 3 }));
});

test('trainStep takes batches of any size, and remembers its loss', async () => {
  const model = await line();
  await model.trainStep({ x: [1], y: [0] }, { loss: 'mse', optimizer: SGD });
  const hundred = { x: Array(100).fill(1), y: Array(100).fill(0) };
  expect(await model.trainStep(hundred, { optimizer: SGD })).toEqual({ loss: 0.25 });
  expect(await slopeOf(model)).toBeCloseTo(0.25, 5);
});

test('random numbers never rewind', async () => {
  const model = await classifier([layers.dropout({ rate: 0.5 })]);
  const run = () => model.fit(clusters(12), { loss, shuffle: false, optimizer: { learningRate: 0 } });
  expect((await run()).history[0].loss).not.toBe((await run()).history[0].loss);
});

describe('setTrainable', () => {
  async function changedByFit(model) {
    const before = await model.getWeights();
    await model.fit(clusters(12), { loss, optimizer: 'adamw' });
    return Object.keys(tensorsApart(await model.getWeights(), before, 0));
  }
  const norm = (options) => layers.batchNorm({ name: 'norm', ...options });

  test('freezes the rest, running statistics included, and thaws them again', async () => {
    const model = await classifier([norm()]);
    await model.setTrainable((name) => name.startsWith('head.'));
    expect(await changedByFit(model)).toEqual(['head.weight', 'head.bias']);
    await model.setTrainable(['hidden.bias', 'norm.weight']);
    expect(await changedByFit(model)).toEqual(['hidden.bias', 'norm.weight', 'norm.running_mean', 'norm.running_var']);
    await model.setTrainable(true);
    expect(await changedByFit(model)).toHaveLength(8);
  });

  test('starts from what the layers say', async () => {
    const model = await classifier([norm({ trainable: false })]);
    expect(await changedByFit(model)).toEqual(['hidden.weight', 'hidden.bias', 'head.weight', 'head.bias']);
  });

  test('to nothing makes fit say so', async () => {
    const model = await classifier();
    await model.setTrainable(() => false);
    await expectFailure(() => changedByFit(model), 'INVALID_ARGUMENT', /setTrainable/);
  });
});

test('one thread, two, and more than there are give the same bits', async () => {
  const random = seeded(3);
  const data = { x: randomTensor(random, [40, 20, 20, 3]), y: randomLabels(random, [40], 5) };
  const list = [
    layers.conv2d({ filters: 24, kernelSize: 3, padding: 'same' }),
    layers.batchNorm(),
    layers.relu(),
    layers.depthwiseConv2d({ kernelSize: 3 }),
    layers.maxPool2d(),
    layers.flatten(),
    layers.dropout({ rate: 0.2 }),
    layers.dense({ units: 64, activation: 'gelu' }),
    layers.layerNorm(),
    layers.dense({ units: 5 }),
  ];
  const runs = [];
  for (const threads of [1, 2, 1000]) {
    const model = await stack([20, 20, 3], list, { threads });
    const { history } = await model.fit(data, { loss, epochs: 2, batchSize: 24, clipNorm: 1, validation: 0.1 });
    runs.push({ history, file: Buffer.from(await model.save()).toString('base64') });
  }
  expect(runs.slice(1)).toEqual([runs[0], runs[0]]);
});

test('memory and engineInfo describe the engine', async () => {
  const model = await classifier();
  await model.fit(clusters(12), { loss });
  const { heapBytes, weightBytes, activationBytes } = await model.memory();
  expect(weightBytes).toBe(4 * (4 * 8 + 8 + 8 * 3 + 3));
  expect(activationBytes).toBeGreaterThan(4 * 12 * 8);
  expect(heapBytes).toBeGreaterThan(weightBytes + activationBytes);
  expect(await engineInfo()).toEqual({
    name: 'wasmtrain',
    version: createRequire(import.meta.url)('wasmtrain/package.json').version,
    build: expect.stringMatching(/-threads$/),
    threads: availableParallelism(),
    cancelMode: 'atomics',
  });
});
