// Models that PyTorch exported, against ONNX Runtime's predictions and PyTorch's own training.

import { join } from 'node:path';
import { layers, loadModel, ops } from 'wasmtrain';
import 'wasmtrain/onnx';
import { ImageClassifier } from 'wasmtrain/vision';
import { useFolders } from '../support/folders.js';
import { fetchModel } from '../support/hub.js';
import { largestGap, relativeError } from '../support/numbers.js';
import { graphOf, opCounts } from '../support/onnx-files.js';
import { runPython } from '../support/python.js';

const [STEPS, LEARNING_RATE] = [3, 1e-3];

// By default both exporters fold batch norm into the layer before it, and rename the weights that they transpose.
const EXPORTERS = {
  torchscript: { dynamo: false, do_constant_folding: false },
  'torchscript, folded': { dynamo: false },
  dynamo: { dynamo: true, optimize: false },
  'dynamo, folded': { dynamo: true },
};

const ENCODER = { attention: 2, layerNorm: 5, gelu: 2 };

/** `has` are ops that the graph must have so many of. `fixed` is the one size of batch that a file is for. */
const CASES = [
  ['mlp', 'torchscript', 11, { has: { batchNorm: 1, layerNorm: 1, gelu: 1, geluTanh: 1, silu: 1, dense: 5 } }],
  ['mlp', 'dynamo, folded', 21, { trains: false }],
  ['cnn', 'torchscript', 13, { has: { groupNorm: 1, permute: 1 } }],
  ['cnn', 'dynamo, folded', 21, { fixed: 2 }],
  ['resnet18', 'torchscript', 17],
  ['resnet18', 'dynamo', 18],
  ['mobilenet_v2', 'torchscript, folded', 12, { trains: false, has: { relu6: 35, permute: 1 } }],
  ['mobilenet_v3', 'torchscript', 11, { has: { hardSwish: 19, permute: 1 } }],
  ['style', 'torchscript', 11, { has: { permute: 2 } }],
  ['style', 'dynamo, folded', 19, { has: { permute: 2 } }],
  ['bert', 'torchscript', 17, { has: ENCODER }],
  ['bert', 'dynamo, folded', 18, { has: ENCODER }],
  ['bert', 'torchscript', 15, { fixed: 1, has: ENCODER }],
  ['bert_eager', 'torchscript, folded', 11, { has: ENCODER }],
  ['bert_eager', 'dynamo', 21, { has: ENCODER }],
  ['bert_untyped', 'torchscript', 14, { has: ENCODER }],
  ['bert_untyped', 'dynamo, folded', 20, { has: ENCODER }],
  ['vit', 'torchscript', 17, { has: ENCODER }],
  ['gpt2', 'torchscript', 17, { has: { layerNorm: 5, geluTanh: 2 } }],
  ...Object.keys(EXPORTERS).map((exporter) => ['buffered', exporter, 18]),
].map(([model, exporter, opset, more]) => {
  const name = `${model}, ${exporter}, opset ${opset}`;
  return { name, model, opset, options: EXPORTERS[exporter], trains: true, has: {}, ...more };
});

const newFolder = useFolders();
const models = [];
let references;

beforeAll(async () => {
  const [exported, original] = await Promise.all([
    fetchModel('Xenova/all-MiniLM-L6-v2', ['onnx/model.onnx']),
    fetchModel('sentence-transformers/all-MiniLM-L6-v2'),
  ]);
  const published = { name: 'MiniLM', path: join(exported, 'onnx/model.onnx'), original, trains: true };
  const request = { folder: newFolder(), cases: [...CASES, published], steps: STEPS, learningRate: LEARNING_RATE };
  references = await runPython(new URL('onnx_models.py', import.meta.url), request);
});

afterEach(() => Promise.all(models.splice(0).map((model) => model.dispose())));

async function open(name, options) {
  models.push(await loadModel(references[name].path, { threads: 1, ...options }));
  return models.at(-1);
}

const minus = (a, b) => ({ data: a.data.map((value, at) => value - b.data[at]), shape: a.shape });

async function expectSameTraining(model, { x, y, losses, changes }) {
  const before = await model.getWeights();
  const options = { loss: 'mse', optimizer: { type: 'sgd', learningRate: LEARNING_RATE } };
  for (const loss of losses)
    expect(Math.abs((await model.trainStep({ x, y }, options)).loss - loss)).toBeLessThan(1e-5);
  const after = await model.getWeights();
  const named = Object.keys(after).filter((name) => changes[name]);
  expect(named.length).toBeGreaterThan(Object.keys(after).length / 2);
  // Changes are compared, so that a step that did nothing cannot pass. Float32 weights round them by about 1e-7.
  const errorOf = (name) =>
    relativeError(minus(after[name], before[name]), changes[name], 1e-4 * after[name].data.length ** 0.5);
  expect(named.filter((name) => !(errorOf(name) < 1e-2))).toEqual([]);
}

test.each(CASES)('$name', async ({ name, has, trains }) => {
  const [model, reference] = [await open(name), references[name]];
  expect(largestGap(await model.predict(reference.x), reference.output)).toBeLessThan(1e-4);
  expect(await opCounts(model)).toMatchObject(has);
  if (trains) await expectSameTraining(model, reference);
});

test.each(CASES.filter(({ model }) => model === 'buffered'))('$name trains just the parameters', async ({ name }) => {
  const { trainableParameters } = await (await open(name)).summary();
  expect(trainableParameters).toBe(references[name].parameters);
});

test('Xenova/all-MiniLM-L6-v2 has only coarse ops, and predicts and trains as the original', async () => {
  const [model, reference] = [await open('MiniLM'), references.MiniLM];
  const counts = { embedding: 2, positionEmbedding: 1, add: 13, layerNorm: 13, dense: 36, attention: 6, gelu: 6 };
  expect(await opCounts(model)).toEqual(counts);
  expect(largestGap(await model.predict(reference.x), reference.output)).toBeLessThan(1e-4);
  await expectSameTraining(model, reference);
});

test('MiniLM takes a head, for texts of several lengths', async () => {
  const head = (tokens) => layers.dense({ name: 'head', units: 2 })(ops.mean(tokens, 1));
  const model = await open('MiniLM', { head, seed: 1 });
  await model.setTrainable((name) => name.startsWith('head.'));
  const texts = [
    [101, 2204, 102],
    [101, 2200, 2919, 102],
  ];
  const filled = (value) => texts.map((text) => text.map(() => value));
  const x = { input_ids: texts, attention_mask: filled(1), token_type_ids: filled(0) };
  const { history } = await model.fit({ x, y: [1, 0] }, { loss: 'crossEntropy', epochs: 10 });
  expect(history.at(-1).accuracy).toBe(1);
});

/** The ops of a graph in order, each with the shapes of its weights and the settings that differ from the defaults. */
async function opsOf(model) {
  const { values } = await graphOf(model);
  return values.flatMap(({ op, inputs, attributes }) => {
    if (!op) return [];
    const { strides = [1, 1], padding = [0, 0, 0, 0], ...others } = attributes;
    return [
      {
        op,
        strides,
        padding,
        others,
        weights: inputs.flatMap((at) => (values[at].kind === 'weight' ? values[at].name : [])),
      },
    ];
  });
}

test.each(CASES.filter(({ model }) => model === 'resnet18'))(
  '$name has the ops of the built-in one',
  async ({ name }) => {
    const builtIn = await ImageClassifier.fromPretrained(await fetchModel('timm/resnet18.a1_in1k'), { threads: 1 });
    models.push(builtIn);
    const [layout, ...imported] = await opsOf(await open(name));
    expect(layout.op).toBe('permute');
    expect(imported).toEqual(await opsOf(builtIn.model));
  },
);

test.each(CASES.filter(({ model }) => model === 'style'))('$name has every Resize and Pad fused', async ({ name }) => {
  const { layers: rows } = await (await open(name)).summary({ training: true });
  const fused = rows.flatMap((row) => row.fused.map(({ op }) => op));
  expect(['resize', 'pad'].map((op) => fused.filter((each) => each === op).length)).toEqual([2, 9]);
});
