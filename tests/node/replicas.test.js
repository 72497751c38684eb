// `replicas: n`, with workers that the library starts.

import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { checkpoints, layers } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { seeded, tensorsApart } from '../support/numbers.js';
import { abortAfterEpoch, bitsOf, fitSample, runSample, sampleData, streamSample } from '../support/sample-run.js';
import { EPOCH_STEPS, TOTAL_STEPS, useSampleModels, WIDE } from '../support/sample-run.js';
import { startScript } from '../support/scripts.js';
import { expectFailure, fitWithReports, stack } from '../support/small-models.js';

const newModel = useSampleModels();
const newFolder = useFolders();
const optimizer = { type: 'sgd', learningRate: 0.05, momentum: 0.9 };

function watchWorkers() {
  const workers = [];
  const note = ({ worker }) => workers.push(worker);
  subscribe('worker_threads', note);
  return { workers, end: () => unsubscribe('worker_threads', note) };
}

async function expectLikeOneWorker(create, data, options, replicas) {
  const [alone, group] = [await create(), await create()];
  const expected = await fitWithReports(alone, data, { optimizer, ...options });
  const actual = await fitWithReports(group, data, { optimizer, ...options, replicas });
  const close = (value) => expect.closeTo(value, 4);
  expect(actual.reports.map(({ loss }) => loss)).toEqual(expected.reports.map(({ loss }) => close(loss)));
  expect(actual.history).toEqual(
    expected.history.map((epoch) =>
      Object.fromEntries(Object.entries(epoch).map(([key, value]) => [key, close(value)])),
    ),
  );
  expect(tensorsApart(await group.getWeights(), await alone.getWeights(), 1e-4, 1e-2)).toEqual({});
}

describe('a group trains as one worker does, with batch norm and dropout', () => {
  const sampleWeight = Float32Array.from({ length: 40 }, seeded(3));
  test.each([
    ['an uneven last batch', 2, { batchSize: 11, epochs: 3 }],
    ['a last batch smaller than the group', 3, { batchSize: 13, epochs: 2 }],
    ['batches smaller than the group', 3, { batchSize: 2, accumulate: 3, maxSteps: 4 }],
    ['accumulation and clipping', 2, { batchSize: 13, accumulate: 2, clipNorm: 0.5, epochs: 3 }],
    ['held-out samples and early stopping', 3, { batchSize: 6, validation: 0.3, earlyStopping: true, epochs: 3 }],
    ['a validation set', 2, { batchSize: 16, validation: sampleData(2), epochs: 2 }],
    ['class and sample weights', 2, { batchSize: 9, classWeight: [1, 2, 0.5], epochs: 2 }, { sampleWeight }],
  ])('%s', (_, replicas, options, extras = {}) =>
    expectLikeOneWorker(newModel, { ...sampleData(), ...extras }, options, replicas),
  );

  test('frozen weights, after earlier training', async () => {
    const create = async () => {
      const model = await newModel();
      await fitSample(model, { maxSteps: 2 });
      await model.setTrainable((name) => !name.startsWith('conv.') && !name.startsWith('norm.'));
      return model;
    };
    await expectLikeOneWorker(create, sampleData(), { batchSize: 8 }, 2);
  });

  test('sequences of many lengths, whose padding counts in a mean', async () => {
    const random = seeded(5);
    const x = Array.from({ length: 20 }, () => Array.from({ length: 1 + Math.floor(9 * random()) }, () => [random()]));
    const create = () =>
      stack([null, 1], [layers.dense({ units: 4 }), layers.batchNorm(), layers.globalAveragePool1d()]);
    await expectLikeOneWorker(create, { x, y: x.map((_, index) => index % 4) }, { batchSize: 6, epochs: 2 }, 2);
  });
});

test('a cancel is saved with the count, and the run resumes to the same bits', async () => {
  const checkpoint = { name: 'run', store: newFolder() };
  const options = { replicas: 2, validation: 0.2, earlyStopping: { patience: 9 } };
  const uninterrupted = await runSample(options, { units: WIDE });

  const controller = new AbortController();
  const onStep = ({ step }) => step === 2 && controller.abort();
  const early = { ...options, checkpoint, signal: controller.signal, onStep, onEpoch: () => controller.abort() };
  expect((await runSample(early, { units: WIDE })).error).toMatch(/^AbortError/);
  const [{ step }] = await checkpoints.list({ store: checkpoint.store });

  const other = await runSample({ ...options, checkpoint, replicas: 3 }, { units: WIDE });
  expect(other.error).toMatch(/^CHECKPOINT_MISMATCH: .*replicas \(2 then, 3 now\)/);
  const resumed = await runSample({ ...options, checkpoint }, { units: WIDE, seed: undefined, threads: 2 });
  expect(resumed).toEqual({ ...uninterrupted, resumedFrom: step });
  expect(await runSample({ ...options, checkpoint }, { units: WIDE })).toEqual({ ...resumed, resumedFrom: 16 });
});

test('a group keeps to the memory that was estimated for each replica', async () => {
  const [model, options] = [await newModel({ units: WIDE }), { loss: 'crossEntropy', batchSize: 8, replicas: 3 }];
  const { heapBytes } = await model.estimateMemory(options);
  await fitSample(model, { ...options, memoryLimit: heapBytes });
  expect((await model.memory()).heapBytes).toBeLessThanOrEqual(heapBytes);
  expect(await bitsOf(model)).toBe((await runSample(options, { units: WIDE })).bits);
});

test('stop ends the whole group after a step, and predictions run meanwhile', async () => {
  const model = await newModel();
  const onEpoch = async () => {
    await model.predict(sampleData().x);
    model.stop();
  };
  expect((await fitSample(model, { replicas: 3, onEpoch })).steps).toBe(EPOCH_STEPS);
  expect(await bitsOf(model)).toBe((await runSample({ replicas: 3, epochs: 1 })).bits);
});

test('replica 0 may take longer than the time-out in its own callbacks', async () => {
  const onEpoch = ({ epoch }) => epoch === 1 && new Promise((resolve) => setTimeout(resolve, 6000));
  expect((await runSample({ replicas: { size: 2, timeoutSeconds: 5 }, onEpoch })).steps).toBe(TOTAL_STEPS);
}, 60_000);

test('a killed replica fails the run and spares the model, which resumes to the same bits', async () => {
  const model = await newModel();
  const options = { replicas: 3, checkpoint: { name: 'run', store: newFolder() } };
  const { workers, end } = watchWorkers();
  const onEpoch = () => workers[1].terminate();
  await expectFailure(
    () => fitSample(model, { ...options, onEpoch }).finally(end),
    'WORKER_FAILED',
    /replica 2 failed/,
  );
  expect(workers.map(({ threadId }) => threadId)).toEqual([-1, -1]);

  expect((await fitSample(model, options)).resumedFrom).toBe(EPOCH_STEPS);
  expect(await bitsOf(model)).toBe((await runSample({ replicas: 3 })).bits);
});

test('a step that is not finite is refused by the whole group', async () => {
  const model = await newModel();
  const diverge = { replicas: 2, loss: 'mse', optimizer: { type: 'sgd', learningRate: 1e15 } };
  const data = { x: sampleData().x, y: new Float32Array(120) };
  await expectFailure(() => fitSample(model, diverge, data), 'NON_FINITE', /was not applied/);
  expect(Object.values(await model.getWeights()).every(({ data }) => data.every(Number.isFinite))).toBe(true);
});

test('a bad label is named as it is without replicas', async () => {
  const data = sampleData();
  data.y[7] = 3;
  await expectFailure(
    async () => fitSample(await newModel(), { replicas: 2 }, data),
    'INVALID_ARGUMENT',
    /^y\[7\] is 3/,
  );
});

test('one replica is no group, and shares its checkpoints with plain runs', async () => {
  const checkpoint = { name: 'run', store: newFolder() };
  await runSample({ checkpoint, ...abortAfterEpoch(1) });
  expect(await runSample({ checkpoint, replicas: 1 })).toEqual({ ...(await runSample()), resumedFrom: EPOCH_STEPS });
});

test('what cannot work is refused by name', async () => {
  const model = await newModel();
  const refused = [
    [0, /replicas of fit must be a whole number from 1/],
    [{}, /replicas needs the option "size"/],
    [{ size: 2, rank: 1 }, /replicas without a protocol has no option "rank"/],
    [{ size: 2, timeoutSeconds: 0 }, /timeoutSeconds of replicas/],
    [{ protocol: 'broadcastChannel', size: 2, rank: 2 }, /rank of replicas must be a whole number from 0 to 1/],
  ];
  for (const [replicas, message] of refused) {
    await expectFailure(() => fitSample(model, { replicas }), 'INVALID_ARGUMENT', message);
  }
  await expectFailure(() => streamSample(model, { replicas: 2 }), 'UNSUPPORTED', /fitStream cannot use replicas/);
});

test('dispose ends the replicas, and a script with them exits by itself', async () => {
  const script = startScript(async (sample, _, say) => {
    const doomed = await sample.sampleModel();
    const endless = { replicas: 2, epochs: 1e6, onStep: () => doomed.dispose() };
    say(await sample.fitSample(doomed, endless).catch(({ code }) => code));
    say((await sample.fitSample(await sample.sampleModel(), { replicas: 2 })).steps);
  });
  expect([await script.next(), await script.next(), await script.exited]).toEqual(['DISPOSED', TOTAL_STEPS, 0]);
});
