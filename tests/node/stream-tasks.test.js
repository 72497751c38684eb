import { readCsv, TableModel } from 'wasmtrain/table';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { useFolders, writeFiles } from '../support/folders.js';
import { bitsOf, pushAll } from '../support/sample-run.js';
import { expectFailure } from '../support/small-models.js';
import { fruitCsv } from '../support/tables.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';
import { tinyModelFiles } from '../support/tiny-language-models.js';
import { colourExamples, tinyResNetFiles } from '../support/tiny-resnet.js';

const newFolder = useFolders();
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const OPTIONS = { seed: 1, threads: 1 };
const kept = async (opening) => opened[opened.push(await opening) - 1];
const from = async (Task, files) => kept(Task.fromPretrained(writeFiles(newFolder(), files), OPTIONS));
const newPhotos = () => from(ImageClassifier, tinyResNetFiles(1));
const newTexts = () => from(TextClassifier, tinyEncoderFiles());
const newWriter = () => kept(TextGenerator.fromPretrained(writeFiles(newFolder(), tinyModelFiles('llama')), OPTIONS));
const newTable = () => kept(TableModel.create({ target: 'kind', ...OPTIONS }));

const [photos, texts, { rows }] = [colourExamples(12), topicExamples(12), await readCsv(fruitCsv(12))];
const documents = Array.from({ length: 12 }, (_, index) => 'the fox jumps over a dog'.slice(index));
const labelsOf = (examples) => ({ labels: [...new Set(examples.map(({ label }) => label))] });

test.each([
  ['photos, head', newPhotos, photos, { tune: 'head' }, labelsOf(photos)],
  ['photos, all', newPhotos, photos, { tune: 'all' }, labelsOf(photos)],
  ['texts, lora', newTexts, texts, { tune: 'lora' }, labelsOf(texts)],
  ['documents', newWriter, documents, {}, {}],
  ['rows', newTable, rows, {}, { exampleRows: rows }],
])('%s: pushed across a reload, they teach what fit does', async (_, create, samples, tuning, announced) => {
  const options = { ...tuning, batchSize: 4, epochs: 2, shuffle: false, optimizer: { learningRate: 1e-3 } };
  const [fitted, first, second] = [await create(), await create(), await create()];
  const { history } = await fitted.fit(samples, options);

  const streaming = { ...options, ...announced, trainSamples: 12, checkpoint: { name: 'live', store: newFolder() } };
  await pushAll(first.fitStream(streaming), samples.slice(0, 6));
  await first.dispose();
  let saved;
  const trainer = second.fitStream({ ...streaming, saveTo: (bytes) => (saved = bytes) });
  expect((await trainer.status()).pushed).toBe(6);
  await pushAll(trainer, samples.slice(6));
  expect((await trainer.done).history).toEqual(history);
  expect(await bitsOf(second.model)).toBe(await bitsOf(fitted.model));
  expect(saved).toEqual(await second.save());
});

test('a classifier learns from a stream with its defaults, and refuses labels that it was not told of', async () => {
  const task = await newPhotos();
  await expectFailure(() => task.fitStream().done, 'INVALID_ARGUMENT', /needs the option "labels"/);
  const trainer = task.fitStream({ labels: ['red', 'green'], trainSamples: 12 });
  await expectFailure(() => trainer.push({ ...photos[0], label: 'blue' }), 'INVALID_ARGUMENT', /the label "blue"/);
  await expectFailure(() => trainer.push({ input: 3, label: 'red' }), 'INVALID_ARGUMENT', /example.input must be/);
  await trainer.push({ features: await task.embed(photos[0].input), label: photos[0].label });
  await pushAll(trainer, photos.slice(1));
  await trainer.done;
  expect((await task.evaluate(colourExamples(6, ['red', 'green'], 2))).accuracy).toBe(1);
});

test("an endless stream leaves out a task's default epochs and schedule", async () => {
  const rates = [];
  const onStep = ({ learningRate }) => rates.push(learningRate);
  const trainer = (await newTexts()).fitStream({ ...labelsOf(texts), tune: 'all', batchSize: 4, onStep });
  await ReadableStream.from(texts).pipeTo(trainer.writable);
  await trainer.done;
  expect(rates).toEqual([1e-4, 1e-4, 1e-4]);
});

test('a document that does not fit one window is refused', async () => {
  const trainer = (await newWriter()).fitStream({ sequenceLength: 8 });
  await expectFailure(() => trainer.push(documents[0]), 'INVALID_ARGUMENT', /over 8 tokens. Split it/);
  expect(await trainer.push('a dog')).toBe(true);
});

test('a table needs example rows only until it has been trained', async () => {
  const table = await newTable();
  await expectFailure(() => table.fitStream().done, 'INVALID_ARGUMENT', /needs the option "exampleRows"/);
  await table.fit(rows, { epochs: 1 });
  const trainer = table.fitStream({ batchSize: 4 });
  await expectFailure(() => trainer.push({ ...rows[0], kind: 'kiwi' }), 'INVALID_ARGUMENT', /"kiwi"/);
  await ReadableStream.from(rows).pipeTo(trainer.writable);
  expect((await trainer.done).steps).toBe(3);
});
