// Whole models train on the GPU as they do on the CPU, and their steps only dispatch.

import { join } from 'node:path';
import { useFolders, writeFiles } from '../support/folders.js';
import { openGpuSite } from '../support/gpu.js';
import { wobbleExamples } from '../support/motions.js';
import { ROOT } from '../support/paths.js';
import { spanExamples } from '../support/tagged.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';
import { tinyModelFiles } from '../support/tiny-language-models.js';
import { colourExamples, steadyResNetFiles } from '../support/tiny-resnet.js';
import { tinyWhisperFiles, toneExamples } from '../support/tiny-whisper.js';

const TOLERANCE = 1e-3;
const STEPS = 20;

const newFolder = useFolders();

let site;
beforeAll(async () => {
  const models = newFolder();
  writeFiles(join(models, 'resnet'), steadyResNetFiles());
  writeFiles(join(models, 'bert'), tinyEncoderFiles());
  writeFiles(join(models, 'llama'), tinyModelFiles('llama', {}, 64));
  writeFiles(join(models, 'whisper'), tinyWhisperFiles());
  site = await openGpuSite({ mounts: { '/models': models, '/bench': join(ROOT, 'bench/page') } });
});
afterAll(() => site?.close());

const largestDifference = (a, b) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));
const figuresOf = ({ history }) => history.flatMap(Object.values);

async function compare(name, examples, steps) {
  const cpu = await site.call('models', 'train', name, 'cpu', examples, steps);
  const gpu = await site.call('models', 'train', name, 'gpu', examples, steps);
  const difference = largestDifference(cpu.losses, gpu.losses);
  process.stdout.write(`${name}: ${steps} losses, off by at most ${difference.toExponential(1)}\n`);
  expect([cpu.device, gpu.device]).toEqual(['cpu', 'gpu']);
  expect([cpu.losses.length, gpu.losses.length]).toEqual([steps, steps]);
  expect(difference).toBeLessThan(TOLERANCE);
  expect(largestDifference(figuresOf(cpu), figuresOf(gpu))).toBeLessThan(TOLERANCE);
  expect(gpu.answer).toHaveLength(cpu.answer.length);
  expect(largestDifference(cpu.answer, gpu.answer)).toBeLessThan(TOLERANCE);
  expect(gpu.errors).toEqual([]);
  return gpu;
}

const pairs = topicExamples(24).map(({ input, label }) => ({
  anchor: input,
  positive: `the ${input.split(' ')[1]} ${label}`,
}));

// Each epoch of the MLP also reads back its two batches of validation.
test.each([
  ['mlp', undefined, 10],
  ['cnn', undefined, 0],
  ['gpt', undefined, 0],
  ['resnet', colourExamples(16), 0],
  ['bert', topicExamples(30), 0],
  ['llama', undefined, 0],
])('%s has the losses of the CPU, with one read-back a step', async (name, examples, otherReadBacks) => {
  const { trace } = await compare(name, examples, STEPS);
  // From the first dispatch to the end of the last epoch.
  const steps = /d.*e/.exec(trace)[0];
  expect(steps).not.toMatch(/[bp]/);
  expect(steps.match(/r/g).length).toBeLessThanOrEqual(STEPS + otherReadBacks);
});

const rows = Array.from({ length: 12 }, (_, index) => ({
  mass: index,
  colour: 'rgb'[index % 3],
  kind: index < 6 ? 'plum' : 'pear',
}));
const preferences = ['Cats', 'Dogs', 'Owls', 'Bees'].map((prompt) => ({
  prompt,
  chosen: 'Yes.',
  rejected: 'Not at all.',
}));

test.each([
  ['embedder', pairs],
  ['tagger', spanExamples(12)],
  ['sounds', toneExamples(12)],
  ['series', wobbleExamples(12)],
  ['table', rows],
  ['preferences', preferences],
])('the task of %s has the values of the CPU', (name, examples) => compare(name, examples, 3));
