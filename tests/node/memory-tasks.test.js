import { createHash } from 'node:crypto';
import { readCsv, TableModel } from 'wasmtrain/table';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { useFolders, writeFiles } from '../support/folders.js';
import { fruitCsv } from '../support/tables.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';
import { tinyModelFiles } from '../support/tiny-language-models.js';
import { colourExamples, tinyResNetFiles } from '../support/tiny-resnet.js';

const SETTINGS = { seed: 1, threads: 1 };
const newFolder = useFolders();
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

async function track(creation) {
  opened.push(await creation);
  return opened.at(-1);
}

const hashOf = async (task) =>
  createHash('sha256')
    .update(await task.save())
    .digest('hex');

const opener = (Task, files) => () => track(Task.fromPretrained(writeFiles(newFolder(), files), SETTINGS));
const resnet = opener(ImageClassifier, tinyResNetFiles(1));
const bert = opener(TextClassifier, tinyEncoderFiles());
const llama = opener(TextGenerator, tinyModelFiles('llama'));

const photos = colourExamples(128);
const texts = topicExamples(512).map(({ input, label }) => ({ input: `${input} `.repeat(30), label }));
const text = 'the quick brown fox jumps over the lazy dog. '.repeat(100);

const CASES = [
  ['photos, head', resnet, photos, { tune: 'head' }],
  ['photos, lora', resnet, photos, { tune: 'lora', batchSize: 128 }],
  ['photos, all', resnet, photos, { tune: 'all', batchSize: 128 }],
  ['texts, all', bert, texts, { tune: 'all', batchSize: 512 }],
  ['a generator, lora', llama, text, { batchSize: 64 }],
  ['a generator, all', llama, text, { tune: 'all', batchSize: 64 }],
];
const QUIET = { maxSteps: 1, onWarning: () => {} };

test.each(CASES)('%s: the estimate is near the heap, and leaves no trace', async (_, open, data, options) => {
  const task = await open();
  const saved = await hashOf(task);
  const estimate = await task.estimateMemory({ ...options, ...(Array.isArray(data) && { samples: data.length }) });
  expect(await hashOf(task)).toBe(saved);

  await task.fit(data, { ...options, ...QUIET });
  const { heapBytes } = await task.model.memory();
  expect(Math.abs(estimate.heapBytes / heapBytes - 1)).toBeLessThan(0.1);
});

test.each(CASES.slice(2))('%s: a run stays under its limit, with the same bits', async (_, open, data, options) => {
  const [free, limited] = [await open(), await open()];
  await free.fit(data, { ...options, ...QUIET });
  const memoryLimit = 0.95 * (await free.model.memory()).heapBytes;

  const saved = await hashOf(limited);
  const refused = limited.fit(data, { ...options, ...QUIET, memoryLimit: 1e5 });
  await expect(refused).rejects.toMatchObject({ code: 'OUT_OF_MEMORY', message: expect.stringMatching(/memoryLimit/) });
  expect(await hashOf(limited)).toBe(saved);

  await limited.fit(data, { ...options, ...QUIET, memoryLimit });
  expect((await limited.model.memory()).heapBytes).toBeLessThanOrEqual(memoryLimit);
  expect(await hashOf(limited.model)).toBe(await hashOf(free.model));
});

test('a table model estimates from example rows', async () => {
  const { rows } = await readCsv(fruitCsv(2000));
  const table = await track(TableModel.create({ target: 'kind', ...SETTINGS }));
  await expect(table.estimateMemory()).rejects.toThrow(/estimateMemory needs the option "exampleRows"/);
  const estimate = await table.estimateMemory({ exampleRows: rows, samples: 2000, batchSize: 2000 });
  expect(table.labels).toEqual([]);

  await table.fit(rows, { batchSize: 2000, maxSteps: 1 });
  expect(Math.abs(estimate.heapBytes / (await table.model.memory()).heapBytes - 1)).toBeLessThan(0.1);
});
