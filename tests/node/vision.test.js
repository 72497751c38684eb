import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadModel } from 'wasmtrain';
import { ImageClassifier } from 'wasmtrain/vision';
import { colourExamples, tinyResNetFiles, tinyResNetTensors } from '../support/tiny-resnet.js';

const examples = colourExamples(24);
const opened = [];
let root;

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'wasmtrain-vision-'));
  for (const seed of [1, 2]) {
    await mkdir(join(root, `base${seed}`));
    for (const [name, content] of Object.entries(tinyResNetFiles(seed)))
      await writeFile(join(root, `base${seed}`, name), content);
  }
});
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));
afterAll(() => rm(root, { recursive: true }));

const kept = async (opening) => opened[opened.push(await opening) - 1];
const pretrained = (options) => kept(ImageClassifier.fromPretrained(join(root, 'base1'), { seed: 1, ...options }));
const changedNames = (a, b) => Object.keys(a).filter((name) => String(a[name].data) !== String(b[name].data));

test('predicts the pretrained labels until fit replaces them', async () => {
  const photos = await pretrained();
  expect((await photos.predict(examples[0].input)).map(({ label }) => label).sort()).toEqual(['cat', 'dog', 'fish']);

  const progress = [];
  await photos.fit(examples, { onProgress: (each) => progress.push(each) });
  expect(photos.labels).toEqual(['red', 'green']);
  expect(progress.at(-1)).toEqual({ phase: 'features', done: 24, total: 24 });
  expect(changedNames(await photos.model.getWeights(), tinyResNetTensors())).toEqual(['fc.weight', 'fc.bias']);

  const fresh = colourExamples(6, ['red', 'green'], 2);
  expect((await photos.evaluate(fresh)).accuracy).toBe(1);
  const [best, other] = await photos.predict(fresh[1].input);
  expect(best.label).toBe('green');
  expect(best.score + other.score).toBeCloseTo(1, 5);
  const all = await photos.predict(
    fresh.map(({ input }) => input),
    { topK: 1 },
  );
  expect(all.map((each) => each.map(({ label }) => label))).toEqual(fresh.map(({ label }) => [label]));
});

test("tune: 'all' moves every weight, and the next features come from the new ones", async () => {
  const [photos, twin] = [await pretrained(), await pretrained()];
  await photos.fit(examples, { maxSteps: 1 });
  const before = await photos.model.getWeights();
  await photos.fit(examples, { tune: 'all', maxSteps: 3 });
  expect(changedNames(before, await photos.model.getWeights())).toEqual(Object.keys(before));

  await twin.fit(examples, { maxSteps: 1 });
  await twin.model.setWeights(await photos.model.getWeights());
  const { loss } = await twin.evaluate(examples);
  const { history } = await photos.fit(examples, { epochs: 1, optimizer: { learningRate: 0 } });
  expect(history[0].loss).toBeCloseTo(loss, 6);
});

test('augment changes what a step sees', async () => {
  const lossWith = async (augment) =>
    (await (await pretrained()).fit(examples, { tune: 'all', maxSteps: 1, augment })).history[0].loss;
  expect(await lossWith(true)).not.toBe(await lossWith(false));
  expect(await lossWith(undefined)).toBe(await lossWith(true));
});

test('features train the same head as their photos, however they are batched', async () => {
  const [photos, twin] = [await pretrained(), await pretrained()];
  await photos.fit(examples, { epochs: 3 });
  const embedded = [];
  for (const { input, label } of examples) embedded.push({ features: await twin.embed(input), label });
  await twin.fit(embedded, { epochs: 3 });
  expect(await twin.model.getWeights()).toEqual(await photos.model.getWeights());
});

test('a new label leaves the known ones their places and weights', async () => {
  const photos = await pretrained();
  await photos.fit(examples);
  const before = (await photos.model.getWeights())['fc.weight'].data;
  const more = colourExamples(18, ['blue', 'green', 'red']);
  await photos.fit(more, { maxSteps: 1, optimizer: { learningRate: 0 } });
  expect(photos.labels).toEqual(['red', 'green', 'blue']);
  expect((await photos.model.getWeights())['fc.weight'].data.slice(0, before.length)).toEqual(before);
  await photos.fit(more);
  expect((await photos.evaluate(more)).accuracy).toBe(1);
});

test('validation and class weights go by examples and labels', async () => {
  const photos = await pretrained();
  const validation = colourExamples(4, ['green', 'red'], 3);
  const { history } = await photos.fit(examples, { validation, classWeight: { red: 0 }, epochs: 60 });
  expect(history.at(-1)).toMatchObject({ accuracy: 1, valAccuracy: 0.5 });
});

test('learns from nothing, with no download', async () => {
  const photos = await kept(ImageClassifier.create({ size: 8, seed: 1 }));
  await expect(photos.predict(examples[0].input)).rejects.toThrow(/no labels yet/);
  await photos.fit(examples, { maxSteps: 60 });
  expect((await photos.evaluate(colourExamples(6, ['red', 'green'], 2))).accuracy).toBe(1);
});

test.each(['head', 'all'])("tune: '%s' resumes in a new classifier to the same bits", async (tune) => {
  const options = { tune, maxSteps: 12, batchSize: 8 };
  const whole = await pretrained({ threads: 1 });
  await whole.fit(examples, options);

  const checkpoint = { name: tune, store: join(root, 'store') };
  const controller = new AbortController();
  const first = (await pretrained()).fit(examples, {
    ...options,
    checkpoint,
    signal: controller.signal,
    onEpoch: () => controller.abort(),
  });
  await expect(first).rejects.toMatchObject({ name: 'AbortError' });

  const second = await pretrained();
  await expect(second.fit(colourExamples(24, ['red', 'green'], 9), { ...options, checkpoint })).rejects.toMatchObject({
    code: 'CHECKPOINT_MISMATCH',
  });
  expect(second.labels).toEqual(['cat', 'dog', 'fish']);
  expect(await second.model.getWeights()).toEqual(tinyResNetTensors());
  expect((await second.fit(examples, { ...options, checkpoint })).resumedFrom).toBe(3);
  expect(await second.model.getWeights()).toEqual(await whole.model.getWeights());
});

test('an abort reaches the feature pass', async () => {
  const photos = await pretrained();
  const controller = new AbortController();
  let done = 0;
  const onProgress = (progress) => (done = progress.done) > 0 && controller.abort('enough');
  await expect(photos.fit(examples, { signal: controller.signal, onProgress })).rejects.toBe('enough');
  expect(done).toBeLessThan(examples.length);
  expect(await photos.model.getWeights()).toEqual(tinyResNetTensors());
});

test('a saved task stands alone, or refers to its base', async () => {
  const photos = await pretrained({ keepEdges: true });
  await photos.fit(examples, { epochs: 2 });
  const expected = await photos.predict(examples[0].input);
  const [whole, small] = [await photos.save(), await photos.save({ base: 'reference' })];
  expect(whole.length - small.length).toBeGreaterThan(tinyResNetFiles()['model.safetensors'].length * 0.9);
  for (const file of [whole, small])
    expect(await (await kept(ImageClassifier.load(file))).predict(examples[0].input)).toEqual(expected);

  await expect(ImageClassifier.load(small, { base: join(root, 'base2') })).rejects.toThrow(
    /not the model that .* was tuned on/,
  );
  await expect(ImageClassifier.load(await photos.model.save())).rejects.toThrow(/plain model.*loadModel/);
  await expect(loadModel(small)).rejects.toMatchObject({ code: 'BAD_FILE' });
});

test('a reference keeps weights that were tuned and then frozen', async () => {
  const photos = await pretrained();
  await photos.fit(examples, { tune: 'all', maxSteps: 1 });
  await photos.fit(examples, { tune: 'head', maxSteps: 1 });
  const copy = await kept(ImageClassifier.load(await photos.save({ base: 'reference' })));
  expect(await copy.model.getWeights()).toEqual(await photos.model.getWeights());
});

test('refuses bad examples by name, and changes nothing', async () => {
  const photos = await pretrained();
  const withThird = (example) => [...examples.slice(0, 2), example];
  const { input } = examples[0];
  for (const [given, options, message] of [
    [[], {}, /not empty/],
    [examples.slice(0, 1), {}, /two labels or more/],
    [withThird({ input }), {}, /examples\[2\].label/],
    [withThird({ input: { ...input, width: 3 }, label: 'red' }), {}, /examples\[2\].input.data has \d+ values/],
    [withThird({ input: { ...input, data: new Float32Array(input.data) }, label: 'red' }), {}, /Uint8Array/],
    [withThird({ input: new Blob(['jpeg']), label: 'red' }), {}, /examples\[2\].input.*Node cannot decode/],
    [withThird({ input: 'rose.jpg', label: 'red' }), {}, /must be \{ data, width, height, channels \}/],
    [withThird({ features: [1, 2], label: 'red' }), {}, /the 24 numbers/],
    [withThird({ features: new Float32Array(24).fill(NaN), label: 'red' }), {}, /\[2\] is NaN/],
    [withThird({ features: new Float32Array(24), label: 'red' }), { tune: 'all' }, /only the head/],
    [examples, { validation: colourExamples(1, ['blue']) }, /validation\[0\] has the label "blue"/],
    [examples, { classWeight: { blue: 2 } }, /classWeight has "blue"/],
    [examples, { tuning: 'all' }, /no option "tuning"/],
  ]) {
    await expect(photos.fit(given, options)).rejects.toMatchObject({
      name: 'WasmTrainError',
      message: expect.stringMatching(message),
    });
  }
  expect(photos.labels).toEqual(['cat', 'dog', 'fish']);
  expect(await photos.model.getWeights()).toEqual(tinyResNetTensors());
  expect((await photos.fit(examples, { maxSteps: 1 })).steps).toBe(1);
});
