// The data and options of page/tuning.js.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { fetchMiniLm, readIntents } from '../../tests/support/banking77.js';
import { BAKERY_CHATS } from '../bakery.js';

const BATCH_SIZE = 32;
/** `fit` sorts so many texts at a time by their length. */
const SORTED_AT_ONCE = 32 * BATCH_SIZE;
const TIMED_BATCHES = 4;

const chunksOf = (items, size) =>
  Array.from({ length: Math.floor(items.length / size) }, (_, index) => items.slice(index * size, (index + 1) * size));

/** The training file's order follows its labels, so this takes every so many, and wraps around. */
function mixedIntents(count) {
  const all = readIntents('train');
  return Array.from({ length: count }, (_, index) => all[(index * 997) % all.length]);
}

/** Batches as `fit` makes them of all of BANKING77: one from the middle of each quarter, from short to long. */
export async function manyIntents() {
  const folder = await fetchMiniLm();
  const json = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const tokenizer = new Tokenizer(json('tokenizer.json'), json('tokenizer_config.json'));
  const measured = mixedIntents(SORTED_AT_ONCE).map((example) => [tokenizer.encode(example.input).ids.length, example]);
  const sorted = measured.sort(([a], [b]) => a - b).map(([, example]) => example);
  const parts = chunksOf(chunksOf(sorted, BATCH_SIZE), SORTED_AT_ONCE / BATCH_SIZE / TIMED_BATCHES);
  const examples = parts.flatMap((batches) => batches[batches.length / 2]);
  return { examples, options: { tune: 'all', batchSize: BATCH_SIZE, shuffle: false } };
}

/** As few texts as a device has. */
export const fewIntents = () => ({
  examples: mixedIntents(2 * BATCH_SIZE),
  options: { tune: 'all', batchSize: BATCH_SIZE },
});

export const shortChats = () => ({ examples: BAKERY_CHATS, options: { batchSize: 2 } });
