// In the page: the benchmarks' architectures, cut down for a software adapter, each trained on one device.

import { AudioClassifier } from 'wasmtrain/audio';
import { SeriesClassifier, TableModel } from 'wasmtrain/table';
import { TextClassifier, TextEmbedder, TextGenerator, TokenClassifier } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { samplesOf } from '/bench/catalog.js';
import * as networks from '/bench/models.js';
import { optionsFor, watch } from './watching.js';

const STEPS = 20;
const STORY = 'Once upon a time, a small page trained a model on its own GPU. '.repeat(12);

/** The last batch of an epoch is short. */
function ofLayers(family, sizes, settings) {
  return async (options) => {
    const model = await networks[family](sizes, options);
    const data = samplesOf({ family, sizes }, 38);
    return {
      model,
      fit: (more) => model.fit(data, { loss: 'crossEntropy', batchSize: 4, ...settings, ...more }),
      answer: async () => [...(await model.predict(samplesOf({ family, sizes }, 2).x)).data],
    };
  };
}

/** With no `folder`, the task starts from nothing. */
function ofTask(Task, folder, opening, settings, answer) {
  return async (options, examples) => {
    const all = { ...options, ...opening };
    const task = await (folder ? Task.fromPretrained(`${location.origin}/models/${folder}/`, all) : Task.create(all));
    return {
      model: task.model,
      fit: (more) => task.fit(examples ?? STORY, { batchSize: 4, ...settings, ...more }),
      answer: () => answer(task, examples),
    };
  };
}

const scores = async (task, [{ input }]) => (await task.predict(input)).map(({ score }) => score);
const embedding = async (task, [{ anchor }]) => [...(await task.embed(anchor))];
const testLoss = async (task, examples) => [(await task.evaluate(examples)).loss];
const continuation = async (task) =>
  Array.from(await task.generate('Once upon a time, a', { maxNewTokens: 6, temperature: 0 }), (each) =>
    each.codePointAt(0),
  );

const MODELS = {
  mlp: ofLayers('mlp', { inputs: 784, hidden: [64, 32], classes: 10 }, { accumulate: 2, validation: 0.2, clipNorm: 1 }),
  cnn: ofLayers(
    'cnn',
    { side: 12, filters: [8, 16], hidden: 32, classes: 10, dropout: 0.2 },
    { optimizer: { type: 'sgd', learningRate: 0.02, momentum: 0.9, nesterov: true, weightDecay: 0.01 } },
  ),
  gpt: ofLayers(
    'gpt',
    { length: 18, depth: 2, width: 16, heads: 2, classes: 20 },
    { optimizer: { type: 'adamw', learningRate: 1e-3, weightDecay: 0.1 } },
  ),
  // Adam and small batches would amplify a ReLU that rounding flips.
  resnet: ofTask(
    ImageClassifier,
    'resnet',
    {},
    { tune: 'all', batchSize: 16, optimizer: { type: 'sgd', learningRate: 1e-4 } },
    scores,
  ),
  bert: ofTask(TextClassifier, 'bert', {}, { tune: 'all' }, scores),
  embedder: ofTask(TextEmbedder, 'bert', {}, {}, embedding),
  tagger: ofTask(TokenClassifier, 'bert', {}, {}, testLoss),
  sounds: ofTask(AudioClassifier, 'whisper', {}, {}, scores),
  series: ofTask(SeriesClassifier, undefined, {}, {}, scores),
  table: ofTask(TableModel, undefined, { target: 'kind' }, {}, testLoss),
  preferences: ofTask(TextGenerator, 'llama', {}, { dpo: { beta: 0.1 } }, testLoss),
  llama: ofTask(
    TextGenerator,
    'llama',
    { quantize: 'q4_0' },
    { tune: 'lora', batchSize: 1, sequenceLength: 20 },
    continuation,
  ),
};

export async function train(name, device, examples, steps = STEPS) {
  const { model, fit, answer } = await MODELS[name](optionsFor(device), examples);
  const seen = watch(model);
  try {
    const losses = [];
    const { history } = await fit({ maxSteps: steps, onStep: ({ loss }) => losses.push(loss), onEpoch() {} });
    const { trace } = seen;
    return { device: model.device, losses, history, answer: await answer(), trace, errors: seen.errors };
  } finally {
    await model.dispose();
  }
}
