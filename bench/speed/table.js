// readCsv in Node, on a table and on one ten times as long.

import { readCsv } from 'wasmtrain/table';
import { fruitCsv } from '../../tests/support/tables.js';

const ROWS = 20_000;

async function bestSeconds(rows) {
  const bytes = Buffer.from(fruitCsv(rows));
  const times = [];
  for (let trial = 0; trial < 3; trial++) {
    const start = performance.now();
    await readCsv(bytes);
    times.push((performance.now() - start) / 1000);
  }
  return Math.min(...times);
}

export default async function () {
  const short = await bestSeconds(ROWS);
  const long = await bestSeconds(10 * ROWS);
  return [
    { name: 'readCsv, rows of six cells a second', value: (10 * ROWS) / long },
    { name: 'readCsv, time for ten times the rows', value: long / short, target: 'about 10' },
  ];
}
