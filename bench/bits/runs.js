// The runs that two commits must agree on. It loads in Node and in a page, and uses the public API alone.

import { layers, loadModel, sequential } from 'wasmtrain';
import { exportOnnx } from 'wasmtrain/onnx';
import { TableModel } from 'wasmtrain/table';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { randomLabels, randomTensor, seeded } from '../../tests/support/numbers.js';
import { topicExamples } from '../../tests/support/tiny-encoder.js';
import { colourExamples } from '../../tests/support/tiny-resnet.js';
import { cnn } from '../page/models.js';
import { Record } from './record.js';

const STEPS = 20;

// A subject has `open` and `load`, the data and options of a `first` fit, a `second` fit and a `stream`, and `answers`,
// which asks it all that it can tell.

function modelSubject(open, shape, classes) {
  const random = seeded(1);
  const draw = (count) => ({ x: randomTensor(random, [count, ...shape]), y: randomLabels(random, [count], classes) });
  const sample = (_, index) => ({ x: randomTensor(random, shape).data, y: index % classes });
  const loss = 'crossEntropy';
  const test = draw(5);
  const optimizer = { type: 'sgd', learningRate: 0.01, momentum: 0.9 };
  return {
    open,
    load: loadModel,
    first: [draw(60), { loss, batchSize: 16 }],
    second: [draw(24), { loss, optimizer, batchSize: 4, accumulate: 2, clipNorm: 1, validation: 0.25, epochs: 2 }],
    stream: [Array.from({ length: 8 }, sample), { loss }],
    answers: async (model) => ({
      predict: await model.predict(test.x),
      evaluate: await model.evaluate(test, { loss }),
    }),
  };
}

function lstm(options) {
  const stack = [
    layers.lstm({ units: 48, returnSequences: true }),
    layers.lstm({ units: 32 }),
    layers.dense({ units: 4 }),
  ];
  return sequential({ shape: [12, 6] }, stack, options);
}

function fruitRows(count, colours) {
  const random = seeded(count);
  return Array.from({ length: count }, (_, index) => {
    const colour = colours[index % colours.length];
    const grams = Math.round(200 * random());
    const kind = `${colour} ${grams > 100 ? 'apple' : 'berry'}`;
    return { colour, grams: index % 7 ? grams : null, picked: `2024-01-${10 + (index % 9)}`, price: grams / 3, kind };
  });
}

function tableSubject(target, secondOptions) {
  const rows = fruitRows(90, ['red', 'green']);
  const test = rows.slice(0, 9);
  return {
    open: (options) => TableModel.create({ target, ...options }),
    load: (file, options) => TableModel.load(file, options),
    first: [rows, {}],
    second: [fruitRows(40, ['blue', 'red']), { validation: 0.2, ...secondOptions }],
    stream: [rows.slice(0, 8), {}],
    answers: async (table) => ({
      predict: await table.predict(test),
      evaluate: await table.evaluate(test),
      columns: table.columns,
    }),
  };
}

/** The second fit brings a third label, and the stream a fourth if there is one. */
function classifierSubject(Task, examplesOf, labels, open, tune) {
  const test = examplesOf(4, labels.slice(0, 2), 2);
  const inputs = test.map(({ input }) => input);
  return {
    open,
    load: (file, options) => Task.load(file, options),
    first: [examplesOf(10, labels.slice(0, 2)), { tune, batchSize: 4 }],
    second: [examplesOf(9, [labels[2], labels[0]], 3), { tune, validation: 0.25, classWeight: 'balanced' }],
    stream: [examplesOf(8, labels, 4), { tune, labels }],
    answers: async (task) => ({
      predict: await task.predict(inputs),
      embed: await task.embed(inputs),
      evaluate: await task.evaluate(test),
    }),
  };
}

const photoSubject = (open, tune) =>
  classifierSubject(ImageClassifier, colourExamples, ['red', 'green', 'blue', 'grey'], open, tune);

const textSubject = (open, tune) =>
  classifierSubject(TextClassifier, topicExamples, ['pet', 'fruit', 'city'], open, tune);

function writerSubject(open, tune, hasChatTemplate) {
  const text = 'the quick brown fox jumps over the lazy dog, and then it rests. '.repeat(4);
  const documents = Array.from({ length: 8 }, (_, index) => 'a fox met a dog'.slice(index));
  const conversations = documents.map((content) => ({
    messages: [
      { role: 'user', content: 'Who?' },
      { role: 'assistant', content },
    ],
  }));
  return {
    open,
    load: (file, options) => TextGenerator.load(file, options),
    first: [text, { tune, sequenceLength: 16 }],
    second: [hasChatTemplate ? conversations : documents, { tune, validation: 0.25 }],
    stream: [documents, { tune }],
    answers: async (writer) => ({
      greedy: await writer.generate('the quick', { maxNewTokens: 8, temperature: 0 }),
      drawn: await writer.generate('the lazy', { maxNewTokens: 8, topP: 0.9, repetitionPenalty: 1.2 }),
      evaluate: await writer.evaluate(text, { sequenceLength: 16 }),
    }),
  };
}

/** `hub` is a folder or URL that is laid out as the hub is. `models` has an id for each family. */
function subjectsOf({ hub, models }) {
  const pretrained = (Task, id) => (options) =>
    globalThis.document
      ? Task.fromPretrained(id, { hubUrl: hub, ...options })
      : Task.fromPretrained(`${hub}/${id}/resolve/main`, options);
  const sizes = { side: 28, filters: [32, 64], hidden: 128, classes: 10, dropout: 0.25 };
  const subjects = {
    cnn: modelSubject((options) => cnn(sizes, options), [28, 28, 1], 10),
    lstm: modelSubject(lstm, [12, 6], 4),
    'table-classification': tableSubject('kind', { classWeight: 'balanced' }),
    'table-regression': tableSubject('price', { loss: 'huber' }),
    'photos-untrained': photoSubject((options) => ImageClassifier.create({ size: 16, ...options })),
  };
  for (const tune of ['head', 'lora', 'all']) {
    subjects[`photos-${tune}`] = photoSubject(pretrained(ImageClassifier, models.resnet), tune);
    subjects[`texts-${tune}`] = textSubject(pretrained(TextClassifier, models.bert), tune);
  }
  for (const tune of ['lora', 'all']) {
    subjects[`gpt2-${tune}`] = writerSubject(pretrained(TextGenerator, models.gpt2), tune, false);
    subjects[`llama-${tune}`] = writerSubject(pretrained(TextGenerator, models.llama), tune, true);
  }
  return subjects;
}

async function stream(learner, [samples, options], more) {
  const trainer = learner.fitStream({ ...options, trainSamples: 6, validSamples: 2, batchSize: 4, epochs: 2, ...more });
  for (const sample of samples) await trainer.push(sample);
  return trainer.done;
}

async function addExports(record, learner, tune) {
  if (tune) await record.addFile('save by reference', await learner.save({ base: 'reference' }));
  if (tune) await record.add('exportPretrained', await learner.exportPretrained());
  if (tune === 'lora') await record.add('exportAdapter', await learner.exportAdapter());
  if (!(learner instanceof TextGenerator)) await record.add('exportOnnx', await exportOnnx(learner));
}

async function recordOf(subject, { threads, laterSteps }) {
  const record = new Record();
  const learner = await subject.open({ seed: 1, threads });
  const model = learner.model ?? learner;
  const fit = (name, [data, options], maxSteps) =>
    record.addTraining(name, model, (more) => learner.fit(data, { ...options, maxSteps, ...more }));
  const { tune } = subject.first[1];

  const steps = await fit('first fit', subject.first, STEPS);
  if (steps !== STEPS) throw new Error(`The first fit took ${steps} steps, and not ${STEPS}.`);
  await record.add('after the first fit', await subject.answers(learner));
  await fit('second fit', subject.second, laterSteps);
  await record.add('after the second fit', await subject.answers(learner));
  await record.addTraining('stream', model, (more) => stream(learner, subject.stream, more));
  await addExports(record, learner, tune);
  const file = await learner.save();
  await record.addFile('save', file);
  await learner.dispose();

  const loaded = await subject.load(file, { threads });
  await record.add('after load', await subject.answers(loaded));
  if (tune === 'lora') {
    await loaded.mergeAdapter();
    await record.add('after mergeAdapter', await subject.answers(loaded));
  }
  await loaded.dispose();
  return record.entries;
}

/** Gives the entries of each run that has one of `parts` in its name, or of all. */
export default async function ({ parts, without = [], ...settings }) {
  const records = {};
  for (const [name, subject] of Object.entries(subjectsOf(settings))) {
    const isChosen = parts.length === 0 || parts.some((part) => name.includes(part));
    if (!isChosen || without.includes(name)) continue;
    records[name] = await recordOf(subject, settings).catch((cause) => {
      throw new Error(`The run "${name}" failed: ${cause.message}`, { cause });
    });
  }
  return records;
}
