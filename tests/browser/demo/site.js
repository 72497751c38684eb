// One built demo and one browser. Each test has an origin of its own, and so begins with nothing stored.

import { join } from 'node:path';
import { launchBrowser } from '../../support/browser.js';
import { buildDemo, Visitor } from '../../support/demo.js';
import { useFolders, writeFiles } from '../../support/folders.js';
import { restoreDatabases } from '../../support/indexed-db.js';
import { startServer } from '../../support/server.js';

export const RESNET = 'timm/resnet18.a1_in1k';

const newFolder = useFolders();
let root, browser, server, visitors;

beforeAll(async () => {
  root = await buildDemo(newFolder());
  browser = await launchBrowser();
});

afterAll(() => browser?.close());

beforeEach(async () => {
  server = await startServer({ mounts: { '/site': join(root, 'site'), '/hub': join(root, 'hub') } });
  visitors = [];
});

afterEach(async () => {
  await Promise.all([...visitors.map(({ page }) => page.close()), server.close()]);
  // Some tests make requests fail, and the browser logs each of those.
  const errors = visitors
    .flatMap(({ errors }) => errors)
    .filter((error) => !error.startsWith('Failed to load resource'));
  expect(errors).toEqual([]);
});

export const folderWith = (files) => writeFiles(newFolder(), files);

/** Opens another window. `prepare` gets a blank page of the site first, on which `wasmtrain` can be imported. */
export async function visit(tab, { databases, prepare } = {}) {
  const page = await browser.context.newPage();
  const visitor = new Visitor(page);
  visitors.push(visitor);
  if (databases || prepare) await page.goto(server.url);
  if (databases) await restoreDatabases(page, databases);
  await prepare?.(page);
  await page.goto(`${server.url}/site/#${tab}`);
  return visitor;
}

/** The keys in one store of an IndexedDB database. */
export function storedKeys({ page }, database, store) {
  return page.evaluate(
    async ([name, store]) => {
      const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const database = await settled(indexedDB.open(name));
      return settled(database.transaction(store).objectStore(store).getAllKeys());
    },
    [database, store],
  );
}

export const csvOf = (lines) => lines.map((cells) => `${cells}\n`).join('');
