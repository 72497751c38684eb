import { createHash } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as client from '../support/download-client.js';
import { LARGE, testDownloads, WEIGHTS } from '../support/download-rules.js';
import { useFolders, writeFiles } from '../support/folders.js';

const newFolder = useFolders();
beforeEach(() => void (process.env.XDG_CACHE_HOME = newFolder()));

const cacheFolder = () => join(process.env.XDG_CACHE_HOME, 'wasmtrain/downloads');

const { open } = testDownloads({
  call: (name, ...args) => client[name](...args),
  keepAsOld: (url, content) => writeFiles(cacheFolder(), { [createHash('sha256').update(url).digest('hex')]: content }),
  storedKeys: () => readdirSync(cacheFolder()),
  checkpoint: () => ({ name: 'run', store: newFolder() }),
  sendsIfRange: true,
});

test('a model that cannot be kept loads, and says so', async () => {
  writeFiles(process.env.XDG_CACHE_HOME, { wasmtrain: 'a file in the place of the folder' });
  const site = await open({ isHub: true }, LARGE);
  const warnings = [expect.stringMatching(/^STORAGE: "owner\/tiny" \(\d+(\.\d)? MB\) cannot be kept/)];
  expect(await site.load()).toEqual({ ...LARGE.facts, warnings });
});

test('a file that has lost a part is downloaded again', async () => {
  const site = await open({ isHub: true });
  await site.load();
  for (const name of readdirSync(cacheFolder())) if (name.endsWith('.part')) rmSync(join(cacheFolder(), name));
  expect(await site.load()).toMatchObject({ config: 1 });
  expect(site.downloadsOf(WEIGHTS)).toHaveLength(2);
});
