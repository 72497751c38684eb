// Rounds of a task's whole call, with the work around its steps: reading examples, features, and decoding.

import { TableModel } from 'wasmtrain/table';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { WORKLOADS } from './catalog.js';
import { fromHub } from './models.js';
import { roundOf } from './rounds.js';

const open = (Task, workload, options) => fromHub(Task, WORKLOADS[workload].sizes.id, options);
const labelled = (count, inputOf) =>
  Array.from({ length: count }, (_, index) => ({ input: inputOf(index), label: `label ${index % 4}` }));

// Each gives a task and its call. A head gets new examples in each call, since a task remembers the last one's features.
const CALLS = {
  async 'table-fit'(options) {
    const task = await TableModel.create({ target: 'kind', ...options });
    const rows = Array.from({ length: 4000 }, (_, id) => ({
      grams: (id * 37) % 100,
      farm: `farm ${id % 20}`,
      kind: `kind ${id % 3}`,
    }));
    return { task, call: () => task.fit(rows, { epochs: 3 }) };
  },

  async 'photos-head'(options) {
    const task = await open(ImageClassifier, 'resnet18', options);
    let drawn = 0;
    const photo = () => ({ data: new Uint8Array(320 * 240 * 3).fill(200, 0, ++drawn), width: 320, height: 240 });
    return { task, call: () => task.fit(labelled(4, photo), { tune: 'head' }) };
  },

  async 'texts-head'(options) {
    const task = await open(TextClassifier, 'minilm', options);
    let written = 0;
    const text = () => `Where is my order ${[...String(10_000 + ++written)].join(' ')}, please?`;
    return { task, call: () => task.fit(labelled(16, text), { tune: 'head' }) };
  },

  async generate(options) {
    const task = await open(TextGenerator, 'smollm2', options);
    return { task, call: () => task.generate('To be, or not to be', { maxNewTokens: 8, temperature: 0 }) };
  },
};

export default async function ({ name, threads }) {
  const { task, call } = await CALLS[name]({ seed: 1, threads });
  return { round: roundOf(async () => void (await call())), close: () => task.dispose() };
}
