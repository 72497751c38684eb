import { setTimeout as sleep } from 'node:timers/promises';
import { checkpoints } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { bitsOf, fitSample, pushAll, sampleList, streamSample, useSampleModels } from '../support/sample-run.js';
import { expectFailure } from '../support/small-models.js';

const newModel = useSampleModels();
const newFolder = useFolders();
const SAMPLES = sampleList();
const ENDLESS = { trainSamples: undefined, validSamples: 0, epochs: 1 };
const newCheckpoint = (options) => ({ name: 'live', store: newFolder(), ...options });

/** Does what a page does whenever it loads. */
async function carryOn(samples, options) {
  const model = await newModel();
  const trainer = streamSample(model, options);
  const { pushed } = await trainer.status();
  await pushAll(trainer, samples.slice(pushed));
  await trainer.close();
  const { steps, history } = await trainer.done;
  return { pushed, steps, history, bits: await bitsOf(model) };
}

async function abortAfter(samples, options) {
  const controller = new AbortController();
  const trainer = streamSample(await newModel(), { ...options, signal: controller.signal });
  await pushAll(trainer, samples);
  controller.abort('reload');
  await expect(trainer.done).rejects.toBe('reload');
}

const asDistribution = ({ x, y }) => ({ x, y: [0, 1, 2].map((label) => Number(label === y)) });

test.each([
  ['before the first step', 3, SAMPLES, {}],
  ['among the validation samples', 34, SAMPLES, {}],
  ['after the last sample', 40, SAMPLES, { epochs: 30 }],
  ['with distributions for labels', 19, SAMPLES.map(asDistribution), {}],
  ['once an endless queue has wrapped round', 37, SAMPLES, { ...ENDLESS, batchSize: 3 }],
])('a stream that is aborted %s goes on to the same bits', async (_, pushed, samples, options) => {
  const checkpoint = newCheckpoint();
  await abortAfter(samples.slice(0, pushed), { ...options, checkpoint });
  expect(await carryOn(samples, { ...options, checkpoint })).toEqual({ ...(await carryOn(samples, options)), pushed });
});

test('a stream that was closed early stays closed', async () => {
  const options = { schedule: 'cosine', checkpoint: newCheckpoint() };
  const controller = new AbortController();
  const first = streamSample(await newModel(), {
    ...options,
    signal: controller.signal,
    onEpoch: () => controller.abort(),
  });
  await pushAll(first, SAMPLES.slice(0, 19));
  await first.close();
  await expect(first.done).rejects.toMatchObject({ name: 'AbortError' });
  const expected = await carryOn(SAMPLES.slice(0, 19), { schedule: 'cosine' });
  expect(await carryOn(SAMPLES, options)).toEqual({ ...expected, pushed: 19 });
});

test('an endless stream that was closed can go on', async () => {
  const options = { ...ENDLESS, checkpoint: newCheckpoint() };
  expect(await carryOn(SAMPLES.slice(0, 16), options)).toMatchObject({ pushed: 0, steps: 2 });
  expect(await carryOn(SAMPLES, options)).toEqual({ ...(await carryOn(SAMPLES, ENDLESS)), pushed: 16 });
});

test('samples are saved while it waits, with no step to set a save off', async () => {
  const checkpoint = newCheckpoint({ everySeconds: 0.05 });
  const trainer = streamSample(await newModel(), { checkpoint });
  await pushAll(trainer, SAMPLES.slice(0, 1));
  while ((await checkpoints.list({ store: checkpoint.store })).length === 0) await sleep(10);

  const copy = newCheckpoint();
  await checkpoints.import(await checkpoints.export('live', { store: checkpoint.store }), { store: copy.store });
  expect(await carryOn(SAMPLES, { checkpoint: copy })).toEqual({ ...(await carryOn(SAMPLES)), pushed: 1 });
});

test('a finished stream is replaced by one with another loss and other targets', async () => {
  const checkpoint = newCheckpoint();
  await carryOn(SAMPLES.map(asDistribution), { checkpoint, loss: 'mse' });
  expect(await carryOn(SAMPLES, { checkpoint })).toEqual(await carryOn(SAMPLES));
});

test('another stream, or a fit, does not replace an unfinished one unless it is told to', async () => {
  const checkpoint = newCheckpoint();
  await abortAfter(SAMPLES.slice(0, 3), { checkpoint });
  const model = await newModel();
  const other = streamSample(model, { checkpoint, trainSamples: 31 });
  await expectFailure(() => other.push(SAMPLES[0]), 'CHECKPOINT_MISMATCH', /trainSamples \(30 then, 31 now\)/);
  await expectFailure(() => fitSample(model, { checkpoint }), 'CHECKPOINT_MISMATCH', /the data/);
  expect(await carryOn(SAMPLES, { checkpoint: { ...checkpoint, resume: false } })).toMatchObject({ pushed: 0 });
});
