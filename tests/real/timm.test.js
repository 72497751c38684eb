import { join } from 'node:path';
import { ImageClassifier } from 'wasmtrain/vision';
import { FLOWERS, listFlowers, tuneOnFlowers } from '../support/flowers.js';
import { fetchModel } from '../support/hub.js';
import { tensorsApart } from '../support/numbers.js';
import { runPython } from '../support/python.js';

const MODELS = [
  'timm/resnet18.a1_in1k',
  'timm/resnet50.a1_in1k',
  'timm/mobilenetv3_small_100.lamb_in1k',
  'timm/mobilenetv3_large_100.ra_in1k',
];
const OPTIMIZERS = [
  { type: 'sgd', learningRate: 1e-3 },
  { type: 'adam', learningRate: 1e-4 },
];
const y = { data: Int32Array.of(985, 1, 2, 3), shape: [4] };

let folders, reference, photos;

beforeAll(async () => {
  folders = await Promise.all(MODELS.map((id) => fetchModel(id)));
  const paths = [0, 30, 60, 90].map((index) => join(FLOWERS, listFlowers('test')[index].path));
  const request = { folders, photos: paths, y, optimizers: OPTIMIZERS };
  reference = await runPython(new URL('timm_reference.py', import.meta.url), request);
});
afterEach(() => photos?.dispose());

const largestGap = (a, b) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));

test.each(MODELS)("%s gives timm's logits, with its own preprocessing", async (id) => {
  const index = MODELS.indexOf(id);
  const { x, logits } = reference.outputs[index];
  photos = await ImageClassifier.fromPretrained(folders[index]);
  expect(largestGap((await photos.model.predict(x)).data, logits.data)).toBeLessThan(1e-4);

  const { data, shape } = reference.pixels;
  const predictions = await photos.predict({ data, height: shape[0], width: shape[1], channels: 3 });
  const logTotal = Math.log(logits.data.reduce((sum, logit) => sum + Math.exp(logit), 0));
  const ours = predictions.map(({ score }) => Math.log(score) + logTotal);
  expect(
    largestGap(
      ours,
      predictions.map(({ label }) => logits.data[label]),
    ),
  ).toBeLessThan(1e-4);
});

test("ResNet-18 has PyTorch's first gradients", async () => {
  const [{ x, gradients: expected }] = reference.runs;
  photos = await ImageClassifier.fromPretrained(folders[0]);
  // At so large a rate the step swamps the weight, so the difference loses nothing to rounding.
  const learningRate = 2 ** 20;
  const before = await photos.model.getWeights();
  await photos.model.trainStep({ x, y }, { loss: 'crossEntropy', optimizer: { type: 'sgd', learningRate } });
  const gradients = await photos.model.getWeights();
  for (const [name, { data }] of Object.entries(gradients)) {
    data.forEach((value, index) => (data[index] = (before[name].data[index] - value) / learningRate));
  }
  expect(Object.keys(expected)).toHaveLength(62);
  expect(tensorsApart(gradients, expected, 1e-2, 1e-6)).toEqual({});
});

test.each(OPTIMIZERS)("ResNet-18 has PyTorch's first two losses with $type", async (optimizer) => {
  const { x, losses } = reference.runs[OPTIMIZERS.indexOf(optimizer)];
  photos = await ImageClassifier.fromPretrained(folders[0]);
  const step = async () => (await photos.model.trainStep({ x, y }, { loss: 'crossEntropy', optimizer })).loss;
  expect(Math.abs((await step()) - losses[0])).toBeLessThan(1e-5);
  expect(Math.abs((await step()) - losses[1])).toBeLessThan(1e-4);
});

test('ResNet-18 learns the flowers in Chromium, with default options', async () => {
  expect((await tuneOnFlowers(MODELS[0])).accuracy).toBeGreaterThanOrEqual(0.8);
});
