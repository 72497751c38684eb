// Every task trains with replicas as it does on one worker.

import { readCsv, TableModel } from 'wasmtrain/table';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { useFolders, writeFiles } from '../support/folders.js';
import { fruitCsv } from '../support/tables.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';
import { tinyModelFiles } from '../support/tiny-language-models.js';
import { colourExamples, tinyResNetFiles } from '../support/tiny-resnet.js';

const newFolder = useFolders();
const settings = { seed: 1, threads: 1 };
const pretrained = (Task, files) => () => Task.fromPretrained(writeFiles(newFolder(), files), settings);
const photos = pretrained(ImageClassifier, tinyResNetFiles(1));
const texts = pretrained(TextClassifier, tinyEncoderFiles());
const writer = pretrained(TextGenerator, tinyModelFiles('llama'));
const sgd = (learningRate) => ({ type: 'sgd', learningRate });
const { rows } = await readCsv(fruitCsv(30));

test.each([
  ['a head for photos', photos, colourExamples(13), { tune: 'head' }],
  // The last norms see five values each, which at a higher rate magnifies rounding from step to step.
  ['all layers for photos', photos, colourExamples(13), { tune: 'all', validation: 0.25, optimizer: sgd(1e-4) }],
  ['LoRA for texts', texts, topicExamples(13), { tune: 'lora' }],
  ['LoRA for a language model', writer, 'the quick brown fox. '.repeat(12), { tune: 'lora', sequenceLength: 16 }],
  ['a table', () => TableModel.create({ target: 'kind', ...settings }), rows, {}],
])('%s', async (_, create, data, options) => {
  const lossesWith = async (replicas) => {
    const [task, losses] = [await create(), []];
    const onStep = ({ loss }) => losses.push(loss);
    await task
      .fit(data, { optimizer: sgd(0.05), ...options, batchSize: 5, epochs: 2, replicas, onStep })
      .finally(() => task.dispose());
    return losses;
  };
  const expected = await lossesWith(1);
  expect(expected.length).toBeGreaterThan(3);
  expect(await lossesWith(2)).toEqual(expected.map((loss) => expect.closeTo(loss, 4)));
});
