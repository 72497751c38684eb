// Made-up tables, and the real ones with every fifth row held out.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCsv, TableModel } from 'wasmtrain/table';
import { DATA } from './paths.js';

/** Fruit whose kind follows from its colour and weight together, and whose price follows from its weight. */
export function fruitCsv(count, first = 0) {
  const lines = Array.from({ length: count }, (_, index) => {
    const id = first + index;
    const [isRed, isHeavy] = [id % 2 === 0, id % 3 === 0];
    const grams = (isHeavy ? 150 : 20) + ((id * 37) % 100) / 4;
    const kind = isRed === isHeavy ? (isRed ? 'apple' : 'grape') : isRed ? 'cherry' : 'pear';
    return `${id},${isRed ? 'red' : 'green'},${grams},"Hill, upper",${1000 + 2 * grams},${kind}\n`;
  });
  return `id,colour,grams,farm,price,kind\n${lines.join('')}`;
}

export const PENGUINS = ['penguins/penguins.csv', { target: 'species' }];
export const RED_WINE = ['wine-quality/winequality-red.csv', { target: 'quality', task: 'regression' }];

/** Trains with default options. Gives the metrics on the held-out rows, and the model's columns. */
export async function trainOnTable(file, options, seed = 1) {
  const { rows } = await readCsv(readFileSync(join(DATA, file)));
  const table = await TableModel.create({ ...options, seed, threads: 1 });
  try {
    await table.fit(rows.filter((_, index) => index % 5 !== 4));
    return { ...(await table.evaluate(rows.filter((_, index) => index % 5 === 4))), columns: table.columns };
  } finally {
    await table.dispose();
  }
}
