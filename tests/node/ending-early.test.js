import { checkpoints, layers, loadModel, sequential } from 'wasmtrain';
import { MemoryStore } from '../support/memory-store.js';
import { abortAfterEpoch, bitsOf, fitSample, runSample, sampleData, sampleModel } from '../support/sample-run.js';
import { EPOCH_STEPS, TOTAL_STEPS, useSampleModels, WIDE } from '../support/sample-run.js';

const newModel = useSampleModels();
const data = sampleData();
const loss = 'crossEntropy';
const reason = new Error('The user has cancelled.');
const never = () => new Promise(() => {});
const ENDLESS = { epochs: 1e7 };

let uninterrupted;
beforeAll(async () => void (uninterrupted = await runSample()));

/** Starts a run without end, and gives it once it has made a step. */
function startEndless(model, options) {
  return new Promise((resolve) => {
    const running = fitSample(model, { ...ENDLESS, ...options, onStep: () => resolve({ running }) });
  });
}

describe('an abort', () => {
  const CALLS = {
    fit: (model, signal) => fitSample(model, { signal }),
    trainStep: (model, signal) => model.trainStep(data, { loss, signal }),
    predict: (model, signal) => model.predict(data.x, { signal }),
    evaluate: (model, signal) => model.evaluate(data, { loss, signal }),
    getWeights: (model, signal) => model.getWeights({ signal }),
    save: (model, signal) => model.save({ signal }),
    sequential: (_, signal) => sampleModel({ signal }),
    loadModel: (_, signal, file) => loadModel(file, { signal }),
  };

  test.each(Object.keys(CALLS))(
    'before %s, or just after it, rejects with its reason and changes nothing',
    async (name) => {
      const model = await newModel();
      const file = await model.save();
      await expect(CALLS[name](model, AbortSignal.abort(reason), file)).rejects.toBe(reason);
      const controller = new AbortController();
      const call = CALLS[name](model, controller.signal, file);
      controller.abort(reason);
      controller.abort(new Error('A second abort.'));
      await expect(call).rejects.toBe(reason);

      await fitSample(model);
      expect(await bitsOf(model)).toBe(uninterrupted.bits);
    },
  );

  test('writes the checkpoint before it rejects, with the weights of the last step that was reported', async () => {
    const [model, store, controller] = [await newModel(), new MemoryStore(), new AbortController()];
    const steps = [];
    const onStep = ({ step }) => steps.push(step) === 3 && controller.abort(reason);
    const options = { ...ENDLESS, checkpoint: { name: 'run', store }, signal: controller.signal, onStep };
    await expect(fitSample(model, options)).rejects.toBe(reason);
    expect(store.ids).toEqual([`ckpt-${steps.length}`]);
    expect(steps).toEqual(steps.map((_, index) => index + 1));
    expect(await bitsOf(model)).toBe((await runSample({ ...ENDLESS, maxSteps: steps.length })).bits);
  });

  test('ends the wait for an onEpoch that never returns', async () => {
    const controller = new AbortController();
    const onEpoch = () => (setImmediate(() => controller.abort(reason)), never());
    await expect(fitSample(await newModel(), { signal: controller.signal, onEpoch })).rejects.toBe(reason);
  });

  describe('reaches work that would take hours', () => {
    // A million rows through 16 million weights.
    const many = { x: new Uint8Array(1e6 * 64), y: new Int32Array(1e6) };
    const HUGE = { units: 150_000, threads: 2 };

    test.each(['predict', 'evaluate'])('in %s', async (name) => {
      const [model, controller] = [await newModel(HUGE), new AbortController()];
      const { signal } = controller;
      const call = name === 'predict' ? model.predict(many.x, { signal }) : model.evaluate(many, { loss, signal });
      while ((await model.memory()).activationBytes === 0);
      controller.abort(reason);
      await expect(call).rejects.toBe(reason);
      expect((await model.predict(data.x.subarray(0, 64))).shape).toEqual([1, 3]);
    });

    test('in validation', async () => {
      const controller = new AbortController();
      const options = { validation: many, optimizer: 'sgd', maxSteps: 1, onStep: () => controller.abort(reason) };
      await expect(fitSample(await newModel(HUGE), { ...options, signal: controller.signal })).rejects.toBe(reason);
    });
  });

  test('ends a restore that is waiting for the store, and loses nothing', async () => {
    const [store, controller] = [new MemoryStore(), new AbortController()];
    const checkpoint = { name: 'run', store };
    await runSample({ checkpoint, ...abortAfterEpoch(1) });
    const stuck = new MemoryStore(store.files);
    stuck.intercept = (_, key, perform) => (key.includes('part-') ? (controller.abort(reason), never()) : perform());
    const options = { checkpoint: { name: 'run', store: stuck }, signal: controller.signal };
    await expect(fitSample(await newModel(), options)).rejects.toBe(reason);
    expect(stuck.files).toEqual(store.files);
  });

  test('that comes after its run has ended does not reach the next', async () => {
    const [model, controller] = [await newModel(), new AbortController()];
    await fitSample(model, { signal: controller.signal });
    const { steps } = await fitSample(model, { onStep: () => controller.abort() });
    expect(steps).toBe(TOTAL_STEPS);
  });

  test('of a prediction leaves the run beside it alone', async () => {
    const model = await newModel();
    async function onEpoch() {
      const controller = new AbortController();
      const prediction = model.predict(data.x, { signal: controller.signal });
      controller.abort(reason);
      await expect(prediction).rejects.toBe(reason);
    }
    await fitSample(model, { onEpoch });
    expect(await bitsOf(model)).toBe(uninterrupted.bits);
  });
});

test.each(['onStep', 'onEpoch'])('an %s that throws ends the run with its error, after a checkpoint', async (name) => {
  const store = new MemoryStore();
  const options = { ...ENDLESS, checkpoint: { name: 'run', store }, [name]: () => Promise.reject(reason) };
  await expect(fitSample(await newModel(), options)).rejects.toBe(reason);
  expect(await checkpoints.list({ store })).toMatchObject([{ finished: false }]);
});

describe('stop', () => {
  test('resolves fit after a checkpoint, from which the same call carries on', async () => {
    const [model, store] = [await newModel(), new MemoryStore()];
    const checkpoint = { name: 'run', store };
    const stopped = await fitSample(model, { checkpoint, onEpoch: ({ epoch }) => epoch === 2 && model.stop() });
    expect(stopped).toEqual({ steps: 10, resumedFrom: 0, history: uninterrupted.history.slice(0, 2) });
    expect(await checkpoints.list({ store })).toMatchObject([{ step: 10, totalSteps: TOTAL_STEPS, finished: false }]);

    expect(await fitSample(model, { checkpoint })).toMatchObject({ steps: TOTAL_STEPS, resumedFrom: 10 });
    expect(await bitsOf(model)).toBe(uninterrupted.bits);
  });

  test('finishes the step under way', async () => {
    const model = await newModel({ units: WIDE });
    const { running } = await startEndless(model);
    model.stop();
    const { steps } = await running;
    expect(await bitsOf(model)).toBe((await runSample({ ...ENDLESS, maxSteps: steps }, { units: WIDE })).bits);
  });

  test('at once trains nothing, and no stop lingers into the next run', async () => {
    const model = await newModel();
    const running = fitSample(model);
    model.stop();
    model.stop();
    expect(await running).toEqual({ steps: 0, resumedFrom: 0, history: [] });
    model.stop();
    await fitSample(model);
    expect(await bitsOf(model)).toBe(uninterrupted.bits);
  });
});

describe('component life cycles', () => {
  test('a fit or a change during a fit is BUSY, and does not disturb it', async () => {
    const model = await newModel();
    const weights = await model.getWeights();
    async function onEpoch() {
      const calls = [
        fitSample(model),
        model.trainStep(data, { loss }),
        model.setWeights(weights),
        model.setTrainable(false),
      ];
      await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject({ code: 'BUSY' })));
    }
    await fitSample(model, { onEpoch });
    expect(await bitsOf(model)).toBe(uninterrupted.bits);
  });

  test.each([
    ['the same model', (model) => model],
    ['another model', (_, other) => other],
  ])('a fit on %s right after an abort waits for the old one, and carries on from it', async (_, choose) => {
    const [model, other, controller] = [await newModel(), await newModel(), new AbortController()];
    const checkpoint = { name: 'run', store: new MemoryStore() };
    let next;
    function onEpoch() {
      controller.abort(reason);
      next = fitSample(choose(model, other), { checkpoint });
    }
    await expect(fitSample(model, { checkpoint, signal: controller.signal, onEpoch })).rejects.toBe(reason);
    expect(await next).toMatchObject({ resumedFrom: EPOCH_STEPS, history: uninterrupted.history });
    expect(await bitsOf(choose(model, other))).toBe(uninterrupted.bits);
  });

  test('dispose during a run saves it, and rejects it and every other call with DISPOSED', async () => {
    const model = await newModel();
    const checkpoint = { name: 'run', store: new MemoryStore() };
    const disposed = { code: 'DISPOSED' };
    let others;
    function onEpoch() {
      const prediction = expect(model.predict(data.x)).rejects.toMatchObject(disposed);
      return (others = Promise.all([prediction, model.dispose(), model.dispose()]));
    }
    await expect(fitSample(model, { checkpoint, onEpoch })).rejects.toMatchObject(disposed);
    await others;
    await model.dispose();

    model.stop();
    const calls = [fitSample(model), model.predict(data.x), model.save(), model.memory(), model.setTrainable(true)];
    await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(disposed)));
    expect(await runSample({ checkpoint })).toEqual({ ...uninterrupted, resumedFrom: EPOCH_STEPS });
  });

  test('a model that is made while the old one is being disposed of carries on its run', async () => {
    const [old, fresh] = [await newModel(), await newModel()];
    const checkpoint = { name: 'run', store: new MemoryStore() };
    const next = new Promise((resolve) => {
      const onEpoch = () => (old.dispose(), resolve(fitSample(fresh, { checkpoint })));
      fitSample(old, { checkpoint, onEpoch }).catch(() => {});
    });
    expect(await next).toMatchObject({ resumedFrom: EPOCH_STEPS, steps: TOTAL_STEPS });
  });

  test('aborting, stopping and disposing of other models does not touch a run', async () => {
    const [model, aborted, stopped, disposed] = await Promise.all([1, 2, 3, 4].map(() => newModel()));
    const controller = new AbortController();
    const runs = [startEndless(aborted, { signal: controller.signal }), startEndless(stopped), startEndless(disposed)];
    const outcomes = Promise.allSettled((await Promise.all(runs)).map(({ running }) => running));
    const endings = [() => controller.abort(), () => stopped.stop(), () => disposed.dispose()];
    await fitSample(model, { onEpoch: () => endings.shift()?.() });
    expect((await outcomes).map(({ status }) => status)).toEqual(['rejected', 'fulfilled', 'rejected']);
    expect(await bitsOf(model)).toBe(uninterrupted.bits);
  });
});

test('a run that diverges late goes back only to its last sound weights', async () => {
  const data = { x: [-1, 0, 1, 2], y: [-2, 1, 4, 7] };
  const schedule = {
    type: 'piecewise',
    points: [
      [600, 1],
      [601, 1e4],
    ],
  };
  const options = { loss: 'mse', optimizer: { type: 'sgd', learningRate: 0.005 }, schedule };
  const newLine = () => sequential({ shape: [1] }, [layers.dense({ units: 1 })], { seed: 1, threads: 1 });
  const [diverged, sound] = await Promise.all([newLine(), newLine()]);
  await expect(diverged.fit(data, { ...options, maxSteps: 1000 })).rejects.toMatchObject({
    code: 'NON_FINITE',
    message: expect.stringContaining('The weights are back at step 512.'),
  });
  await sound.fit(data, { ...options, maxSteps: 512 });
  expect(await diverged.getWeights()).toEqual(await sound.getWeights());
  await Promise.all([diverged.dispose(), sound.dispose()]);
});
