import { checkpoints, layers, loadModel, ops, sequential } from 'wasmtrain';
import { MemoryStore } from '../support/memory-store.js';
import { abortAfterEpoch, bitsOf, fitSample, runSample, sampleData } from '../support/sample-run.js';
import { EPOCH_STEPS, TOTAL_STEPS, useSampleModels } from '../support/sample-run.js';

const newModel = useSampleModels();
const newCheckpoint = (options) => ({ name: 'run', store: new MemoryStore(), ...options });
const copyOf = (checkpoint) => ({ ...checkpoint, store: new MemoryStore(checkpoint.store.files) });

let uninterrupted, unfinished, finished;
beforeAll(async () => {
  [unfinished, finished] = [newCheckpoint(), newCheckpoint()];
  uninterrupted = await runSample({ checkpoint: finished });
  await runSample({ checkpoint: unfinished, ...abortAfterEpoch(1) });
});

test.each([
  ['Adam', {}],
  ['SGD with momentum', { optimizer: { type: 'sgd', learningRate: 0.05, momentum: 0.9 } }],
  ['a schedule and clipping', { optimizer: 'adamw', schedule: { type: 'cosine', warmupSteps: 3 }, clipNorm: 0.5 }],
  ['accumulation and a partial batch', { batchSize: 7, accumulate: 2 }],
  ['validation and a last epoch cut short', { validation: 0.2, maxSteps: 11 }],
  ['early stopping', { optimizer: { learningRate: 0.1 }, validation: 0.3, epochs: 12, earlyStopping: { patience: 2 } }],
])('with %s, a run carries on from any step to the same bits and history', async (_, options) => {
  const checkpoint = newCheckpoint({ everySteps: 1, keep: 1000 });
  const { bits, warnings, ...whole } = await runSample({ ...options, checkpoint });
  expect(warnings).toEqual([]);
  if (options.earlyStopping) expect(whole.history.length).toBeLessThan(options.epochs);

  const model = await newModel({ seed: undefined });
  const initial = await (await newModel()).getWeights();
  for (const id of checkpoint.store.ids) {
    await model.setWeights(initial);
    const store = new MemoryStore([...checkpoint.store.files].filter(([key]) => RegExp(`${id}\\D`).test(key)));
    const [{ step }] = await checkpoints.list({ store });
    expect(await fitSample(model, { ...options, checkpoint: { name: 'run', store } })).toEqual({
      ...whole,
      resumedFrom: step,
    });
    expect(await bitsOf(model)).toBe(bits);
  }
  expect(checkpoint.store.ids.length).toBeGreaterThanOrEqual(whole.steps);
});

test('callbacks see only what follows the checkpoint', async () => {
  const [steps, epochs] = [[], []];
  const callbacks = { onStep: ({ step }) => steps.push(step), onEpoch: ({ epoch }) => epochs.push(epoch) };
  await runSample({ checkpoint: copyOf(finished), ...callbacks });
  await runSample({ checkpoint: copyOf(unfinished), ...callbacks });
  expect([steps[0], steps.length, epochs]).toEqual([EPOCH_STEPS + 1, TOTAL_STEPS - EPOCH_STEPS, [2, 3, 4]]);
});

test('a finished run that matches gives its weights and history, and writes nothing', async () => {
  const checkpoint = copyOf(finished);
  expect(await runSample({ checkpoint })).toEqual({ ...uninterrupted, resumedFrom: TOTAL_STEPS });
  expect(checkpoint.store.files).toEqual(finished.store.files);
});

test('random numbers go on after a restored run as they would have', async () => {
  const [straight, restored] = [await newModel(), await newModel({ seed: undefined })];
  await fitSample(straight);
  await fitSample(restored, { checkpoint: copyOf(finished) });
  expect(await fitSample(restored)).toEqual(await fitSample(straight));
});

describe('it is the same run despite', () => {
  const { x, y } = sampleData();
  test.each([
    ['other threads', {}, { threads: 2 }],
    ['an unset seed, and so other trainable values', {}, { seed: undefined }],
    ['the same data in other arrays', {}, {}, { x: Float32Array.from(x), y: Array.from(y) }],
    [
      'defaults that are spelled out',
      { optimizer: { epsilon: 1e-8, type: 'adam' }, accumulate: 1, schedule: 'constant' },
    ],
    ['its length given as maxSteps', { epochs: undefined, maxSteps: TOTAL_STEPS }],
    ['its loss given by output', { loss: { head: 'crossEntropy' }, lossWeights: { head: 1 } }],
  ])('%s', async (...[, options, model, data]) => {
    const result = await runSample({ ...options, checkpoint: copyOf(unfinished) }, model, data);
    expect(result).toEqual({ ...uninterrupted, resumedFrom: EPOCH_STEPS });
  });

  test('a model that was saved at the cancel, and loaded', async () => {
    const checkpoint = newCheckpoint();
    const cancelled = await newModel();
    await expect(fitSample(cancelled, { checkpoint, ...abortAfterEpoch(1) })).rejects.toThrow('aborted');
    const model = await loadModel(await cancelled.save());
    expect((await fitSample(model, { checkpoint })).resumedFrom).toBe(EPOCH_STEPS);
    expect(await bitsOf(model).finally(() => model.dispose())).toBe(uninterrupted.bits);
  });

  test('a model that was saved and loaded', async () => {
    const model = await loadModel(await (await newModel()).save());
    await fitSample(model, { checkpoint: copyOf(unfinished) });
    expect(await bitsOf(model).finally(() => model.dispose())).toBe(uninterrupted.bits);
  });

  test('layer options that are spelled out, and other names for layers without weights', async () => {
    const checkpoint = newCheckpoint();
    async function fitWith(convolution, flatten) {
      const stack = [layers.conv2d({ filters: 3, kernelSize: 8, ...convolution }), layers.flatten(flatten)];
      const model = await sequential({ shape: [8, 8, 1] }, [...stack, layers.dense({ units: 3 })]);
      return fitSample(model, { checkpoint }).finally(() => model.dispose());
    }
    await fitWith({}, {});
    const result = await fitWith({ strides: 1, dilationRate: 1, groups: 1, padding: 0 }, { name: 'rows' });
    expect(result.resumedFrom).toBe(TOTAL_STEPS);
  });
});

describe('a run that differs', () => {
  const oneOtherPixel = sampleData();
  oneOtherPixel.x[777] ^= 1;
  const oneOtherLabel = sampleData();
  oneOtherLabel.y[39] = 2;

  const DIFFERENCES = [
    ['the layers or the loss', { model: { units: 5 } }],
    ['the layers or the loss', { options: { lossWeights: { head: 2 } } }],
    ['the layers or the loss', { options: { loss: (output, target) => ops.square(ops.sub(output, target)) } }],
    ['which weights are trainable', { prepare: (model) => model.setTrainable((name) => name !== 'head.bias') }],
    ['the data', { data: oneOtherPixel }],
    ['the data', { data: oneOtherLabel }],
    ['the data', { data: { ...sampleData(), sampleWeight: Array(40).fill(2) } }],
    ['the validation data', { options: { validation: sampleData(2) } }],
    ['validation (none then, 4 samples now)', { options: { validation: 0.1 } }],
    ['the seed (1 then, 2 now)', { model: { seed: 2 } }],
    ['learningRate=0.001 then, adam beta1=0.9', { options: { optimizer: { learningRate: 0.01 } } }],
    ['batchSize (8 then, 9 now)', { options: { batchSize: 9 } }],
    ['accumulate (none then, 2 now)', { options: { accumulate: 2, epochs: 8 } }],
    ['shuffle (true then, false now)', { options: { shuffle: false } }],
    ['clipNorm (none then, 1 now)', { options: { clipNorm: 1 } }],
    ['schedule (none then, cosine now)', { options: { schedule: 'cosine' } }],
    ['earlyStopping (none then, training loss', { options: { earlyStopping: true } }],
    ['classWeight', { options: { classWeight: [1, 2, 1] } }],
    ['its length in steps (20 then, 15 now)', { options: { epochs: 3 } }],
  ];

  test.each(DIFFERENCES)('in %s is refused if unfinished, and replaced if finished', async (what, given) => {
    const model = await newModel(given.model);
    await given.prepare?.(model);
    const before = await bitsOf(model);
    const initial = await model.getWeights();
    const kept = copyOf(unfinished);
    await expect(fitSample(model, { ...given.options, checkpoint: kept }, given.data)).rejects.toMatchObject({
      code: 'CHECKPOINT_MISMATCH',
      message: expect.stringContaining(what),
    });
    expect(kept.store.files).toEqual(unfinished.store.files);
    expect(await bitsOf(model)).toBe(before);

    const replaced = copyOf(finished);
    const { steps, resumedFrom } = await fitSample(model, { ...given.options, checkpoint: replaced }, given.data);
    expect([resumedFrom, replaced.store.ids.length]).toEqual([0, 1]);
    await model.setWeights(initial);
    expect((await fitSample(model, { ...given.options, checkpoint: replaced }, given.data)).resumedFrom).toBe(steps);
  });

  test('by leaving an option out is refused too', async () => {
    const checkpoint = newCheckpoint();
    await runSample({ checkpoint, clipNorm: 1, ...abortAfterEpoch(1) });
    expect((await runSample({ checkpoint })).error).toContain('differs in clipNorm (1 then, none now).');
  });

  test('in a frozen weight is refused, and frozen weights are not stored', async () => {
    const [model, checkpoint] = [await newModel(), newCheckpoint()];
    await model.setTrainable(['head.bias']);
    await fitSample(model, { checkpoint, onEpoch: () => model.stop() });
    const { files } = JSON.parse(checkpoint.store.text('run/ckpt-5.wt-manifest'));
    expect(files).toContainEqual({ extension: 'wt-weights', size: 3 * 4 });

    await model.setWeights({ 'conv.bias': { data: [1, 2, 3], shape: [3] } });
    await expect(fitSample(model, { checkpoint })).rejects.toThrow('differs in the frozen weights.');
  });

  test('starts again with resume: false, and the old run goes only when the new one is saved', async () => {
    const checkpoint = { ...copyOf(unfinished), resume: false };
    const seen = [];
    const result = await runSample({ checkpoint, batchSize: 10, onEpoch: () => seen.push(...checkpoint.store.ids) });
    expect(result).toMatchObject({ resumedFrom: 0, steps: 16 });
    expect([seen, checkpoint.store.ids]).toEqual([Array(4).fill('ckpt-5'), ['ckpt-16']]);
  });
});

describe('more epochs or steps', () => {
  test.each([
    ['a finished run', { epochs: 2 }, 10],
    ['a run that ended inside an epoch', { maxSteps: 7 }, 7],
    ['an unfinished run', { epochs: 3, ...abortAfterEpoch(1) }, 5],
  ])('extend %s', async (_, first, resumedFrom) => {
    const checkpoint = newCheckpoint();
    await runSample({ ...first, checkpoint });
    expect(await runSample({ checkpoint })).toEqual({ ...uninterrupted, resumedFrom });
    expect(await checkpoints.list({ store: checkpoint.store })).toMatchObject([
      { step: 20, totalSteps: 20, finished: true },
    ]);
  });

  test.each([
    ['cosine', false],
    ['linear', false],
    ['warmup', false],
    [{ type: 'warmup', warmupSteps: 3 }, true],
    ['step', true],
    ['exponential', true],
  ])('with the schedule %j extend a run: %s', async (schedule, isExtended) => {
    const checkpoint = newCheckpoint();
    await runSample({ schedule, checkpoint, ...abortAfterEpoch(1) });
    const { error, resumedFrom } = await runSample({ schedule, checkpoint, epochs: 8 });
    expect(resumedFrom ?? error).toEqual(isExtended ? EPOCH_STEPS : expect.stringMatching(/^CHECKPOINT_MISMATCH/));
  });
});
