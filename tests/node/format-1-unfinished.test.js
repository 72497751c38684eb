import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoints } from 'wasmtrain';
import { EXPORTED, inspect, resume, RUNS, SAVED } from '../fixtures/format-1/unfinished/runs.js';
import { useFolders } from '../support/folders.js';
import { byName, expected, expectedList, unpackInto } from '../support/stored-runs.js';

const newFolder = useFolders();
let folder, hub;

beforeAll(() => {
  folder = unpackInto(newFolder());
  hub = join(folder, 'hub');
});

test('the folder lists every run at its step', async () => {
  const list = await checkpoints.list({ store: join(unpackInto(newFolder()), 'store') });
  expect(list.sort(byName)).toMatchObject(expectedList);
});

test.each(Object.keys(RUNS))('the run "%s" in the folder carries on as it did', async (name) => {
  expect(await resume(name, { hub, store: join(folder, 'store') })).toEqual(expected.resumed[name]);
});

test.each(EXPORTED)('the exported run "%s" carries on as it did', async (name) => {
  const store = newFolder();
  await checkpoints.import(readFileSync(join(folder, `exported/${name}.safetensors`)), { store });
  expect(await resume(name, { hub, store })).toEqual(expected.resumed[name]);
});

test.each(SAVED)('the saved "%s" has all of its weights, and answers as it did', async (name) => {
  expect(await inspect(name, join(folder, `saved/${name}.safetensors`))).toEqual(expected.saved[name]);
});

test.each(SAVED.filter((name) => RUNS[name].base))('so does "%s", saved by reference', async (name) => {
  const file = join(folder, `saved/${name}.reference.safetensors`);
  expect(await inspect(name, file, { base: join(hub, RUNS[name].base, 'resolve/main') })).toEqual(expected.saved[name]);
});
