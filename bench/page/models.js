// The models that benchmarks train, made through the public API. Each takes a workload's sizes and a model's options.

import { createModel, input, layers, ops, sequential } from 'wasmtrain';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';

/** A page finds the hub's cache on its own server, and Node on disk. */
export async function fromHub(Task, id, options) {
  if (globalThis.document) return Task.fromPretrained(id, { hubUrl: '/hub', ...options });
  const { HUB } = await import('../../tests/support/hub.js');
  return Task.fromPretrained(`${HUB}/${id}/resolve/main`, options);
}

export function mlp({ inputs, hidden, classes }, options) {
  const body = hidden.map((units) => layers.dense({ units, activation: 'relu' }));
  return sequential({ shape: [inputs] }, [...body, layers.dense({ units: classes })], options);
}

export function cnn({ side, filters, hidden, classes, dropout }, options) {
  const stage = (count) => [
    layers.conv2d({ filters: count, kernelSize: 3, padding: 'same', activation: 'relu' }),
    layers.maxPool2d(),
  ];
  return sequential(
    { shape: [side, side, 1] },
    [
      layers.rescale({ scale: 1 / 255 }),
      ...filters.flatMap(stage),
      layers.flatten(),
      layers.dense({ units: hidden, activation: 'relu' }),
      ...(dropout ? [layers.dropout({ rate: dropout })] : []),
      layers.dense({ units: classes }),
    ],
    options,
  );
}

/** Built as GPT-2 is, but with a head of its own and no dropout. */
export function gpt({ length, depth, width, heads, classes }, options) {
  const ids = input({ shape: [length] });
  const embeddingsInitializer = { type: 'normal', stddev: 0.02 };
  let x = layers.embedding({ inputDim: classes, outputDim: width, embeddingsInitializer })(ids);
  x = layers.positionEmbedding({ maxLength: length, embeddingsInitializer })(x);
  for (let block = 0; block < depth; block++) {
    const attend = layers.multiHeadAttention({ numHeads: heads, keyDim: width / heads, causal: true });
    x = ops.add(x, attend(layers.layerNorm()(x)));
    const inner = layers.dense({ units: 4 * width, activation: 'geluTanh' })(layers.layerNorm()(x));
    x = ops.add(x, layers.dense({ units: width })(inner));
  }
  return createModel({ inputs: ids, outputs: layers.dense({ units: classes })(layers.layerNorm()(x)) }, options);
}

export async function timm({ id }, options) {
  return (await fromHub(ImageClassifier, id, options)).model;
}

/** One tiny step of the task gives its model a head, and thaws every layer. */
export async function bert({ id, classes }, options) {
  const task = await fromHub(TextClassifier, id, options);
  const examples = Array.from({ length: classes }, (_, label) => ({ input: 'a', label: `label ${label}` }));
  await task.fit(examples, { tune: 'all', maxSteps: 1, batchSize: 1 });
  return task.model;
}

/** One tiny step of the task gives its model the adapters, and freezes the rest. */
export async function llamaLora({ id, rank }, options) {
  const task = await fromHub(TextGenerator, id, options);
  await task.fit('To be', { lora: { rank, targetModules: ['q_proj', 'v_proj'] }, maxSteps: 1 });
  return task.model;
}
