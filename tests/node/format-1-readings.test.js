import { readFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { unzipSync } from 'fflate';
import { checkpoints } from 'wasmtrain';
import { featuresOf, resume, RUNS, SAVED } from '../fixtures/format-1/readings/runs.js';
import { useFolders } from '../support/folders.js';

const read = (name) => readFileSync(new URL(`../fixtures/format-1/readings/${name}`, import.meta.url));
const files = unzipSync(read('files.zip'));
/** Builds may differ in their last bits. */
const expected = JSON.parse(read('expected.json'), (_, value) =>
  typeof value === 'number' ? expect.closeTo(value, 4) : value,
);
const newFolder = useFolders();

afterEach(() => jest.restoreAllMocks());

test.each(Object.keys(RUNS))('the run "%s" carries on with the data as it was read then', async (name) => {
  const store = newFolder();
  await checkpoints.import(files[`${name}.checkpoint`], { store });
  expect(await resume(name, store)).toEqual(expected.resumed[name]);
});

test.each(SAVED)('the saved task "%s" reads its inputs as it did', async (name) => {
  jest.spyOn(console, 'warn').mockImplementation(() => {});
  expect(await featuresOf(name, files[name])).toEqual(expected.features[name]);
});
