import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RUNS, SAVED } from '../fixtures/format-1/unfinished/runs.js';
import { launchBrowser } from '../support/browser.js';
import { useFolders } from '../support/folders.js';
import { restoreDatabases } from '../support/indexed-db.js';
import { startServer } from '../support/server.js';
import { byName, expected, expectedList, UNFINISHED, unpackInto } from '../support/stored-runs.js';

const newFolder = useFolders();
let server, browser, page, listed;

const inPage = (method, ...args) =>
  page.evaluate(async ([method, args]) => (await import('/unfinished/runs.js'))[method](...args), [method, args]);

beforeAll(async () => {
  const mounts = { '/unfinished': UNFINISHED, '/files': unpackInto(newFolder()) };
  server = await startServer({ isolated: true, mounts });
  browser = await launchBrowser();
  page = await browser.open(server.url);
  await restoreDatabases(page, readFileSync(join(UNFINISHED, 'indexed-db.gz')));
  listed = await page.evaluate(async () => (await import('wasmtrain')).checkpoints.list());
});

afterAll(() => Promise.all([browser.close(), server.close()]));

test('the database lists every run at its step', () => {
  expect(listed.sort(byName)).toMatchObject(expectedList);
});

test.each(Object.keys(RUNS))('the run "%s" in IndexedDB carries on as it did', async (name) => {
  expect(await inPage('resume', name, { hub: '/files/hub' })).toEqual(expected.resumed[name]);
});

test.each(SAVED.filter((name) => RUNS[name].base))(
  '"%s", saved by reference, finds its base on the hub',
  async (name) => {
    const file = `/files/saved/${name}.reference.safetensors`;
    expect(await inPage('inspect', name, file, { hubUrl: '/files/hub' })).toEqual(expected.saved[name]);
  },
);
