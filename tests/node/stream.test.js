import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTask, setTimeout as sleep } from 'node:timers/promises';
import { input, layers, ops } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { seeded } from '../support/numbers.js';
import { bitsOf, pushAll, sampleData, sampleList, streamSample, useSampleModels } from '../support/sample-run.js';
import { build, classifier, expectFailure, load, stack } from '../support/small-models.js';

const newModel = useSampleModels();
const newFolder = useFolders();
const SAMPLES = sampleList();
const point = (index) => ({ x: [index % 3, 1, index % 5, 0], y: index % 3 });

async function outcomeOf(feed, options) {
  const model = await newModel();
  const trainer = streamSample(model, options);
  await feed(trainer);
  return { ...(await trainer.done), bits: await bitsOf(model), status: { ...trainer.status() } };
}

function atRandomIntervals(samples) {
  const random = seeded(7);
  return async (trainer) => {
    for (const sample of samples) {
      if (random() < 0.4) await sleep(6 * random());
      await trainer.push(sample);
    }
    await sleep(10);
    await trainer.close();
  };
}

const allAtOnce = (samples) => (trainer) =>
  Promise.all([...samples.map((each) => trainer.push(each)), trainer.close()]);
const piped = (samples) => (trainer) => ReadableStream.from(samples).pipeTo(trainer.writable);

test.each([
  ['all that it waits for', 40, {}, { steps: 12, epochs: 3 }],
  ['some of the validation samples', 33, {}, { steps: 12, epochs: 3 }],
  ['too few to train on, under a schedule', 19, { schedule: 'cosine' }, { steps: 9, epochs: 3 }],
  ['whole batches, and then no more', 16, { schedule: 'linear' }, { steps: 6, epochs: 3 }],
  ['an endless stream', 37, { trainSamples: undefined, validSamples: 0, epochs: 1 }, { steps: 5, epochs: 1 }],
])('when samples come does not change a bit: %s', async (_, count, options, { steps, epochs }) => {
  const samples = SAMPLES.slice(0, count);
  const expected = await outcomeOf(allAtOnce(samples), options);
  expect(expected).toMatchObject({ steps, resumedFrom: 0, status: { pushed: count, used: count } });
  expect(expected.history.map((each) => 'valLoss' in each)).toEqual(Array(epochs).fill(count > 30 && epochs > 1));
  expect(await outcomeOf(atRandomIntervals(samples), options)).toEqual(expected);
  expect(await outcomeOf(piped(samples), options)).toEqual(expected);
});

test('without shuffling it is fit, and with it only the first epoch is', async () => {
  const model = await newModel();
  const options = { loss: 'crossEntropy', batchSize: 8, epochs: 3, shuffle: false, validation: 0.25 };
  const expected = { ...(await model.fit(sampleData(), options)), bits: await bitsOf(model) };
  expect(await outcomeOf(allAtOnce(SAMPLES), { shuffle: false })).toMatchObject(expected);

  const { history } = await outcomeOf(allAtOnce(SAMPLES));
  expect(history[0]).toEqual(expected.history[0]);
  expect(history[1].loss).not.toBe(expected.history[1].loss);
});

test('it trains on what has come, and ignores pushes beyond the total', async () => {
  let trainer;
  const model = await newModel();
  const stepped = new Promise((onStep) => (trainer = streamSample(model, { onStep })));
  expect(trainer.status()).toEqual({ pushed: 0, used: 0 });
  await pushAll(trainer, SAMPLES.slice(0, 11));
  expect(await stepped).toMatchObject({ step: 1, totalSteps: 12 });
  expect(trainer.status()).toEqual({ pushed: 11, used: 8 });
  expect((await model.predict(SAMPLES[0].x)).shape).toEqual([1, 3]);
  await expectFailure(() => streamSample(model).done, 'BUSY', /is training/);

  const taken = await Promise.all([...SAMPLES.slice(11), ...SAMPLES.slice(0, 2)].map((each) => trainer.push(each)));
  expect(taken).toEqual([...Array(29).fill(true), false, false]);
  await trainer.done;
  expect(await trainer.push(SAMPLES[0])).toBe(false);
  expect(await trainer.status()).toEqual({ pushed: 40, used: 40 });
});

test('a sample is copied when it is pushed, whatever kind of array holds it', async () => {
  const reused = { x: new Uint8Array(64), y: new Int32Array(1) };
  const forms = [(x) => x, (x) => [...x], (x) => Float64Array.from(x), (x) => ({ data: x, shape: [8, 8] })];
  const pushReused = (trainer) =>
    SAMPLES.forEach(({ x, y }, index) => {
      reused.x.set(x);
      reused.y[0] = y;
      trainer.push({ x: forms[index % 4](reused.x), y: reused.y, sampleWeight: index % 3 ? undefined : 1 });
    });
  expect(await outcomeOf(pushReused)).toEqual(await outcomeOf(allAtOnce(SAMPLES)));
});

test('a bad sample is refused, and the run goes on as if it had never come', async () => {
  const { x } = SAMPLES[0];
  const bad = [
    [{ x: x.subarray(1), y: 0 }, 'INVALID_ARGUMENT', /x has 63 values, but one sample of shape \[8, 8, 1\] has 64/],
    [{ x: [...x, ...x], y: [0, 1] }, 'INVALID_ARGUMENT', /x has 128 values/],
    [{ x, y: [0, 1] }, 'INVALID_ARGUMENT', /y has samples of shape \[2\]/],
    [{ x }, 'INVALID_ARGUMENT', /A sample must be { x, y }/],
    [{ x, y: 3 }, 'INVALID_ARGUMENT', /is 3, but layer "head" has 3 units/],
    [{ x: [NaN, ...x.subarray(1)], y: 0 }, 'NON_FINITE', /is NaN at position 0/],
    [{ x, y: 0, sampleWeight: -1 }, 'INVALID_ARGUMENT', /cannot be negative/],
  ];
  const withBad = async (trainer) => {
    for (const half of [SAMPLES.slice(0, 20), SAMPLES.slice(20)]) {
      for (const [sample, code, message] of bad) await expectFailure(() => trainer.push(sample), code, message);
      await pushAll(trainer, half);
    }
  };
  const expected = await outcomeOf(allAtOnce(SAMPLES));
  expect(await outcomeOf(withBad)).toEqual(expected);

  const warnings = [];
  const mixed = [...SAMPLES.slice(0, 5), ...bad.map(([sample]) => sample), ...SAMPLES.slice(5)];
  expect(await outcomeOf(piped(mixed), { onWarning: ({ code }) => warnings.push(code) })).toEqual(expected);
  expect(warnings).toEqual(bad.map(([, code]) => code));
});

test('a sample may have several inputs and labels, and sequences of any length', async () => {
  const create = () => {
    const [ids, size] = [input({ name: 'ids', shape: [null], dtype: 'int32' }), input({ name: 'size', shape: [1] })];
    const words = ops.mean(layers.embedding({ name: 'words', inputDim: 5, outputDim: 2 })(ids), 1);
    const both = ops.add(words, size);
    const [kind, score] = [3, 1].map((units) => layers.dense({ name: `head${units}`, units })(both));
    return build([ids, size], { kind, score });
  };
  const x = { ids: [[1], [2, 3], [4, 0, 1], [2]], size: [1, 2, 3, 4] };
  const y = {
    kind: [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0.5, 0.5],
      [1, 0, 0],
    ],
    score: [0.5, 1, 2, 0],
  };
  const options = { loss: { kind: 'crossEntropy', score: 'mse' }, batchSize: 2, epochs: 2, shuffle: false };
  const [fitted, streamed] = [await create(), await create()];
  const expected = await fitted.fit({ x, y }, options);

  const trainer = streamed.fitStream({ trainSamples: 4, ...options });
  const at = (all, index) => Object.fromEntries(Object.entries(all).map(([name, values]) => [name, values[index]]));
  await pushAll(
    trainer,
    [0, 1, 2, 3].map((index) => ({ x: at(x, index), y: at(y, index) })),
  );
  expect(await trainer.done).toEqual(expected);
  expect(await bitsOf(streamed)).toBe(await bitsOf(fitted));
});

describe.each([0, 11])('while it waits after %d samples', (count) => {
  async function waiting(options) {
    const model = await newModel();
    const trainer = streamSample(model, options);
    await pushAll(trainer, SAMPLES.slice(0, count));
    while ((await trainer.status()).used < 8 * Math.floor(count / 8)) await nextTask();
    return { model, trainer };
  }

  test('an abort rejects it and later pushes, and leaves the model usable', async () => {
    const controller = new AbortController();
    const { model, trainer } = await waiting({ signal: controller.signal });
    controller.abort('enough');
    await expect(trainer.push(SAMPLES[0])).rejects.toBe('enough');
    await expect(trainer.done).rejects.toBe('enough');
    await expect(trainer.push(SAMPLES[0])).rejects.toBe('enough');
    const next = streamSample(model);
    await pushAll(next, SAMPLES);
    expect((await next.done).steps).toBe(12);
  });

  test('stop resolves it', async () => {
    const { model, trainer } = await waiting();
    model.stop();
    expect(await trainer.done).toEqual({ steps: Math.floor(count / 8), resumedFrom: 0, history: [] });
    expect(await trainer.push(SAMPLES[0])).toBe(false);
  });

  test('dispose rejects it', async () => {
    const { model, trainer } = await waiting();
    await model.dispose();
    await expectFailure(() => trainer.done, 'DISPOSED', /disposed/);
  });

  test('a source that fails rejects it', async () => {
    const { trainer } = await waiting();
    const source = new ReadableStream({ pull: (controller) => controller.error('unplugged') });
    await expect(source.pipeTo(trainer.writable)).rejects.toBe('unplugged');
    await expect(trainer.done).rejects.toBe('unplugged');
  });
});

test('a stream that is closed with no sample says so', async () => {
  const trainer = streamSample(await newModel());
  await trainer.close();
  await expectFailure(() => trainer.done, 'INVALID_ARGUMENT', /closed before any sample/);
});

test('an endless stream holds pushes back while training cannot go on', async () => {
  const model = await classifier();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const store = { get: () => undefined, put: () => held, delete() {}, list: () => [] };
  const reports = [];
  const checkpoint = { name: 'slow', store, everySteps: 1 };
  const trainer = model.fitStream({
    loss: 'crossEntropy',
    batchSize: 2,
    checkpoint,
    onStep: (each) => reports.push(each),
  });
  const pushes = Array.from({ length: 30 }, (_, index) => trainer.push(point(index)));
  await pushes[9];
  await model.predict(point(0).x);
  await model.memory();
  expect(trainer.status()).toEqual({ pushed: 10, used: 2 });

  release();
  await trainer.close();
  expect((await trainer.done).steps).toBe(15);
  expect(reports[0]).toMatchObject({ totalSteps: Infinity, secondsLeft: Infinity });
});

test('an endless stream ends at maxSteps, and its memory stays flat', async () => {
  const model = await stack([4096], [layers.dense({ units: 1 })]);
  const trainer = model.fitStream({ loss: 'mse', batchSize: 4, maxSteps: 500 });
  const sample = { x: new Float32Array(4096), y: 1 };
  await pushAll(trainer, Array(100).fill(sample));
  const { heapBytes } = await model.memory();
  while (await trainer.push(sample));
  expect((await trainer.done).steps).toBe(500);
  expect((await model.memory()).heapBytes).toBe(heapBytes);
});

test('saveTo takes a path, a stream or a function, and a failure loses nothing', async () => {
  const model = await classifier();
  const finish = (saveTo) => {
    const trainer = model.fitStream({ loss: 'crossEntropy', trainSamples: 1, saveTo });
    return trainer.push(point(1)).then(() => trainer.done);
  };
  const path = join(newFolder(), 'models', 'last.safetensors');
  await finish(path);
  expect(await bitsOf(await load(path))).toBe(await bitsOf(model));

  let written;
  for (const target of [
    (bytes) => (written = bytes),
    new WritableStream({ write: (bytes) => void (written = bytes) }),
  ]) {
    await finish(target);
    expect(written).toEqual(await model.save());
  }
  const before = await readFile(path);
  await expectFailure(() => finish(join(path, 'under a file')), 'STORAGE', /not written to saveTo.*use save\(\)/);
  expect(await readFile(path)).toEqual(before);
});

test.each([
  [{ validSamples: 2 }, /validSamples needs trainSamples/],
  [{ epochs: 2 }, /epochs: 2 needs trainSamples/],
  [{ earlyStopping: true }, /earlyStopping needs trainSamples/],
  [{ schedule: 'cosine' }, /cosine schedule needs trainSamples or maxSteps/],
  [{ schedule: 'warmup' }, /warmup schedule needs trainSamples or maxSteps/],
  [{ schedule: 'step' }, /needs a stepSize/],
  [{ trainSamples: 0 }, /trainSamples of fitStream must be a whole number/],
  [{ validation: 0.1 }, /no option "validation"/],
  [{ saveTo: 3 }, /saveTo of fitStream must be a path/],
])('%j is refused at once', async (options, message) => {
  const model = await classifier();
  expect(() => model.fitStream({ loss: 'crossEntropy', ...options })).toThrow(message);
});
