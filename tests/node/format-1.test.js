import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoints, loadModel } from 'wasmtrain';
import { DATA, OPTIONS, RUNS, STORED_STEP, storedModel } from '../fixtures/format-1/runs.js';
import { useFolders } from '../support/folders.js';
import { signManifest, xxh64 } from '../support/manifests.js';
import { MemoryStore } from '../support/memory-store.js';
import { ROOT } from '../support/paths.js';
import { joinFile, splitFile } from '../support/safetensors.js';

const newFolder = useFolders();
const pathOf = (file) => join(ROOT, 'tests/fixtures/format-1', file);
const read = (file) => readFileSync(pathOf(file));

const name = 'version 1';
const MANIFEST = 'version%201/ckpt-6.wt-manifest';
const expected = JSON.parse(read('expected.json'));

/** Builds may differ in their last bits. */
const about = (numbers) => numbers.map((number) => expect.closeTo(number, 4));
const predictionOf = async (model) => [...(await model.predict(DATA.x.subarray(0, 72))).data];

let model;
afterEach(() => model?.dispose());

function copyOfStore() {
  const store = newFolder();
  cpSync(pathOf('store'), store, { recursive: true });
  return store;
}

async function importedStore() {
  const store = newFolder();
  await checkpoints.import(read('exported.safetensors'), { store });
  return store;
}

test('the model file opens, and predicts as it did', async () => {
  model = await loadModel(pathOf('model.safetensors'));
  expect(await predictionOf(model)).toEqual(about(expected.predictionAtStoredStep));
});

test.each([
  ['the folder resumes in a new model', copyOfStore, storedModel],
  ['the exported file resumes in a new model', importedStore, storedModel],
  ['the folder resumes in the loaded model', copyOfStore, () => loadModel(read('model.safetensors'))],
])('%s, and ends where the uninterrupted run did', async (_, newStore, newModel) => {
  const store = await newStore();
  expect(await checkpoints.list({ store })).toMatchObject([{ name, step: STORED_STEP, finished: false }]);
  model = await newModel();
  const restored = [];
  model.checkpointCallbacks.registerRestore('txt', async (_, bytes) => {
    restored.push(new TextDecoder().decode(bytes), await predictionOf(model));
  });

  const { steps, resumedFrom, history } = await model.fit(DATA, { ...OPTIONS, checkpoint: { name, store } });
  expect([resumedFrom, steps]).toEqual([STORED_STEP, expected.steps]);
  expect(restored).toEqual(['Saved with ckpt-6.', about(expected.predictionAtStoredStep)]);
  expect(history.flatMap(Object.values)).toEqual(about(expected.history.flatMap(Object.values)));
  expect(await predictionOf(model)).toEqual(about(expected.finalPrediction));
});

test('a run that is saved again is still known to be of 0.1.0, and resumes whatever the model', async () => {
  const checkpoint = { name, store: copyOfStore() };
  model = await storedModel();
  const { steps } = await model.fit(DATA, { ...OPTIONS, checkpoint, onEpoch: () => model.stop() });
  const manifest = JSON.parse(readFileSync(join(checkpoint.store, `version%201/ckpt-${steps}.wt-manifest`)));
  expect(steps).toBeGreaterThan(STORED_STEP);
  expect(manifest).not.toHaveProperty('starts');

  await model.fit(DATA, OPTIONS);
  expect(await model.fit(DATA, { ...OPTIONS, checkpoint })).toMatchObject({ resumedFrom: steps });
  expect(await predictionOf(model)).toEqual(about(expected.finalPrediction));
});

test.each(Object.entries(JSON.parse(read('fingerprints.json'))))(
  'the run "%s" is known as it was',
  async (run, known) => {
    const [created, data, options] = await RUNS[run]();
    const store = new MemoryStore();
    await (model = created).fit(data, { ...options, checkpoint: { name: 'run', store } });
    expect(JSON.parse(store.text('run/ckpt-1.wt-manifest')).fingerprint).toEqual(known);
  },
);

test('the stored files are laid out as documented', async () => {
  const manifest = JSON.parse(read(`store/${MANIFEST}`));
  const part = read('store/version%201/ckpt-6_temp/part-00000-of-00001');
  expect(signManifest(manifest)).toBe(String(read(`store/${MANIFEST}`)));
  expect(manifest.chunks[0]).toEqual({ suffix: '_temp/part-00000-of-00001', size: part.length, checksum: xxh64(part) });

  const [progress, weights] = manifest.files.map(({ size }) => size);
  const doubles = [...new Float64Array(new Uint8Array(part.subarray(0, progress)).buffer)];
  expect(doubles.slice(0, 5)).toEqual([7, 0, STORED_STEP, 1, 12]);
  const { loss, accuracy, valLoss, valAccuracy } = expected.history[0];
  expect(doubles.slice(8)).toEqual([valLoss, 0, 0, loss, accuracy, valLoss, valAccuracy]);

  model = await loadModel(read('model.safetensors'));
  const all = await model.getWeights();
  const trainable = Object.keys(all).filter((key) => !key.startsWith('fixed.'));
  const inOrder = Buffer.concat(trainable.sort().map((key) => Buffer.from(all[key].data.buffer)));
  expect(inOrder.equals(part.subarray(progress, progress + weights))).toBe(true);
});

describe('a newer version is refused by name', () => {
  const refusal = (what, version = 2) => ({
    code: 'UNSUPPORTED',
    message: expect.stringMatching(`${what}.* format version ${version}`),
  });

  function withVersion(version, file, key) {
    const { header, body } = splitFile(read(file));
    header.__metadata__[key] = JSON.stringify({ ...JSON.parse(header.__metadata__[key]), version });
    return joinFile(header, body);
  }

  test('in a model file', async () => {
    const file = withVersion(3, 'model.safetensors', 'wasmtrain');
    await expect(loadModel(file)).rejects.toMatchObject(refusal('file', 3));
  });

  test('in an exported checkpoint', async () => {
    const file = withVersion(2, 'exported.safetensors', 'wasmtrain.checkpoint');
    await expect(checkpoints.import(file, { store: newFolder() })).rejects.toMatchObject(refusal(name));
  });

  test('in a store, which keeps it unless told to start again', async () => {
    const store = copyOfStore();
    const newer = JSON.stringify({ format: 'wasmtrain-checkpoint', version: 2, name });
    writeFileSync(join(store, MANIFEST), newer);
    model = await storedModel();
    await expect(model.fit(DATA, { ...OPTIONS, checkpoint: { name, store } })).rejects.toMatchObject(refusal(name));
    await expect(checkpoints.export(name, { store })).rejects.toMatchObject(refusal(name));
    await expect(checkpoints.import(read('exported.safetensors'), { store })).rejects.toMatchObject(refusal(name));
    expect(readFileSync(join(store, MANIFEST), 'utf8')).toBe(newer);

    await model.fit(DATA, { ...OPTIONS, checkpoint: { name, store, resume: false } });
    expect(await checkpoints.list({ store })).toMatchObject([{ finished: true }]);
  });
});
