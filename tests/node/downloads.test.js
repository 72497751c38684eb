import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { resume } from '../fixtures/format-1/unfinished/runs.js';
import * as client from '../support/download-client.js';
import { LARGE, testDownloads, WEIGHTS } from '../support/download-rules.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { decodeTensors, encodeTensors } from '../support/safetensors.js';
import { expected, unpackInto } from '../support/stored-runs.js';

const newFolder = useFolders();
beforeEach(() => void (process.env.XDG_CACHE_HOME = newFolder()));

const cacheFolder = () => join(process.env.XDG_CACHE_HOME, 'wasmtrain/downloads');
const keepAsOld = (url, content) =>
  writeFiles(cacheFolder(), { [createHash('sha256').update(url).digest('hex')]: content });

const { open } = testDownloads({
  call: (name, ...args) => client[name](...args),
  keepAsOld,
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

test.each([
  ['as 0.1.0 cached them', false],
  ['that have been kept anew since', true],
])('a run of 0.1.0 goes back to its weights, %s', async (_, isKeptAnew) => {
  const folder = unpackInto(newFolder());
  const path = 'tiny/resnet/resolve/main';
  const files = Object.fromEntries(
    ['config.json', WEIGHTS].map((name) => [name, readFileSync(join(folder, 'hub', path, name))]),
  );
  const site = await open({}, { files });
  for (const [name, content] of Object.entries(files)) keepAsOld(`${site.url}/${path}/${name}`, content);
  if (isKeptAnew) await client.load(`${site.url}/${path}`, {});

  const { tensors: weights } = decodeTensors(files[WEIGHTS]);
  weights['conv1.weight'].data.fill(0.5);
  site.publish({ ...files, [WEIGHTS]: encodeTensors(weights) });
  const resumed = await resume('photos-head', { hub: site.url, store: join(folder, 'store') });
  expect(resumed).toEqual(expected.resumed['photos-head']);
});
