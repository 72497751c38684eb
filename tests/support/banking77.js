// Fine-tunes MiniLM on the 77 intents of BANKING77.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TextClassifier } from 'wasmtrain/text';
import { fetchModel } from './hub.js';
import { DATA } from './paths.js';
import { someOf } from './teaching.js';

const ROW = /(?:"((?:[^"]|"")*)"|([^",]*)),([^\r\n]+)\r?\n/gy;

export function fetchMiniLm() {
  const tokenizer = ['tokenizer.json', 'tokenizer_config.json'];
  const pooling = ['modules.json', '1_Pooling/config.json', 'sentence_bert_config.json'];
  const files = ['config.json', 'model.safetensors', ...tokenizer, ...pooling];
  return fetchModel('sentence-transformers/all-MiniLM-L6-v2', files);
}

/** `split` is 'train' or 'test'. */
export function readIntents(split) {
  const [, ...rows] = readFileSync(join(DATA, 'banking77', `${split}.csv`), 'utf8').matchAll(ROW);
  const expected = { train: 10003, test: 3080 }[split];
  if (rows.length !== expected) throw new Error(`${split}.csv has ${rows.length} rows, and not ${expected}`);
  return rows.map(([, quoted, plain, label]) => ({ input: plain ?? quoted.replaceAll('""', '"'), label }));
}

/** Gives the loss and accuracy on the test file. */
export async function tuneOnIntents(fitOptions, modelOptions) {
  const intents = await TextClassifier.fromPretrained(await fetchMiniLm(), { seed: 1, ...modelOptions });
  try {
    await intents.fit(readIntents('train'), fitOptions);
    return await intents.evaluate(readIntents('test'));
  } finally {
    await intents.dispose();
  }
}

/** The lessons of teaching.js: ten intents and two more, with eight examples of each. */
export async function intentLessons(options) {
  const folder = await fetchMiniLm();
  const train = readIntents('train');
  const test = readIntents('test');
  const labels = [...new Set(train.map(({ label }) => label))];
  const part = (some) => ({ train: someOf(train, some, 8), test: someOf(test, some) });
  return {
    open: () => TextClassifier.fromPretrained(folder, { seed: 1 }),
    load: (file) => TextClassifier.load(file),
    old: part(labels.slice(0, 10)),
    added: part(labels.slice(10, 12)),
    options,
  };
}
