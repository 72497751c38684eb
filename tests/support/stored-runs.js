// The fixtures of tests/fixtures/format-1/unfinished, for the tests in Node and in a browser.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { writeFiles } from './folders.js';
import { ROOT } from './paths.js';

export const UNFINISHED = join(ROOT, 'tests/fixtures/format-1/unfinished');

/** Gives the folder. */
export const unpackInto = (folder) => writeFiles(folder, unzipSync(readFileSync(join(UNFINISHED, 'files.zip'))));

/** Builds may differ in their last bits, so figures match to four places. Counts, texts and hashes match exactly. */
export const expected = JSON.parse(readFileSync(join(UNFINISHED, 'expected.json'), 'utf8'), (_, value) =>
  typeof value === 'number' ? expect.closeTo(value, 4) : value,
);

/** What `checkpoints.list` gives, by name. */
export const expectedList = Object.keys(expected.resumed)
  .sort()
  .map((name) => ({ name, step: expected.resumed[name].resumedFrom, finished: false }));

export const byName = (a, b) => (a.name < b.name ? -1 : 1);
