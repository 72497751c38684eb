// The rules of downloading, as tests that run in Node and in Chromium.

import { checksum } from './download-client.js';
import { startSite } from './model-site.js';
import { encodeTensors } from './safetensors.js';
import { tinyEncoderFiles } from './tiny-encoder.js';
import { TINY_CONFIG, tinyResNetTensors } from './tiny-resnet.js';

const CONFIG = 'config.json';
export const WEIGHTS = 'model.safetensors';
const MIB = 1 << 20;

/** `facts` are what the client reports of it. A large one takes three parts. */
export function edition(number, isLarge) {
  const tensors = tinyResNetTensors(number, isLarge ? [8, 12, 16, 300] : undefined);
  const files = { [CONFIG]: JSON.stringify({ ...TINY_CONFIG, edition: number }), [WEIGHTS]: encodeTensors(tensors) };
  return { files, facts: { weights: checksum(tensors['layer4.1.conv2.weight'].data), config: number, warnings: [] } };
}

const FIRST = edition(1);
const SECOND = edition(2);
export const LARGE = edition(3, true);

const HUB = { isHub: true };
const SITES = [
  ['the hub', HUB],
  ['a mirror without commits', { isHub: true, servesCommits: false }],
  ['a folder with ETags', { isFolder: true }],
  ['a folder with dates', { isFolder: true, validator: 'date' }],
  ['a folder with neither', { isFolder: true, validator: 'none' }],
];
const [ON_HUB, , IN_FOLDER] = SITES;
const BOTH = [ON_HUB, IN_FOLDER];

const failure = (pattern) => ({ error: expect.stringMatching(pattern) });

/**
 * `call(name, ...args)` runs a function of download-client.js, on a cache that is empty at the start of each test.
 * `keepAsOld(url, content)` stores a file as 0.1.0 did. `checkpoint()` gives the options for a new run.
 */
export function testDownloads({ call, keepAsOld, storedKeys, checkpoint, sendsIfRange }) {
  const sites = [];
  afterEach(() => sites.splice(0).forEach((site) => site.close()));

  async function open(kind, { files } = FIRST) {
    const site = await startSite(kind);
    sites.push(site);
    site.publish(files);
    globalThis.onStall = () => site.cut();
    const source = kind.isFolder ? `${site.url}/tiny` : 'owner/tiny';
    const ask = (name, options, ...more) => call(name, source, { hubUrl: site.url, ...options }, ...more);
    const folder = kind.isFolder ? source : `${site.url}/${source}/resolve/main`;
    return Object.assign(site, { source, folder, ask, load: (options) => ask('load', options) });
  }

  describe.each(SITES)('from %s', (_, kind) => {
    test('a load gets what is published now, and offline what was last', async () => {
      const site = await open(kind);
      expect(await site.load()).toEqual(FIRST.facts);
      expect(await site.load()).toEqual(FIRST.facts);
      expect(site.downloadsOf(WEIGHTS)).toHaveLength(kind.validator === 'none' ? 2 : 1);
      expect(await call('listCache')).toHaveLength(1);
      site.publish(SECOND.files);
      expect(await site.load()).toEqual(SECOND.facts);
      site.isDown = true;
      expect(await site.load()).toEqual(SECOND.facts);
    });

    test('a publication in the middle of a load gives no mix', async () => {
      const site = await open(kind);
      site.spoil(CONFIG, { method: 'GET', meanwhile: () => site.publish(SECOND.files) });
      expect(await site.load()).toEqual(kind === HUB ? FIRST.facts : SECOND.facts);
    });
  });

  describe.each(BOTH)('from %s', (_, kind) => {
    test('a file that has not changed is neither downloaded nor stored again', async () => {
      const site = await open(kind);
      await site.load();
      const before = await storedKeys();
      site.publish({ ...FIRST.files, [CONFIG]: SECOND.files[CONFIG] });
      expect(await site.load()).toEqual({ ...FIRST.facts, config: 2 });
      expect(site.downloadsOf(WEIGHTS)).toHaveLength(1);
      expect(await storedKeys()).toHaveLength(before.length + 2);
    });

    test('an update that fails gives all of the earlier revision, and says so', async () => {
      const site = await open(kind);
      await site.load();
      site.publish(SECOND.files);
      site.spoil(WEIGHTS, { status: 429, headers: { 'retry-after': '3600' }, times: Infinity });
      const warnings = [expect.stringMatching(/^NETWORK: .*earlier download is used.*429.*in 3600 s/)];
      expect(await site.load()).toEqual({ ...FIRST.facts, warnings });
    });

    test('a task that was saved by reference opens after new weights are published', async () => {
      const site = await open(kind);
      const { file } = await site.ask('saveByReference');
      site.publish(SECOND.files);
      expect(await site.load()).toEqual(SECOND.facts);
      expect(await call('loadSaved', file, { hubUrl: site.url })).toEqual(FIRST.facts);
      await call('clearCache');
      // On another device only the hub still has them.
      const elsewhere = kind.isHub ? FIRST.facts : failure(/^BAD_FILE: .* is not the model that/);
      expect(await call('loadSaved', file, { hubUrl: site.url })).toEqual(elsewhere);
    });

    test.each(['head', 'lora', 'all'])('an unfinished run that tunes %s keeps its weights', async (tune) => {
      const site = await open(kind);
      const run = { tune, checkpoint: checkpoint() };
      const { weights } = await site.ask('train', {}, { tune });
      await site.ask('train', {}, { ...run, isCut: true });
      site.publish(SECOND.files);
      expect(await site.load()).toEqual(SECOND.facts);
      expect(await site.ask('train', {}, run)).toEqual({ ...FIRST.facts, weights, resumedFrom: 1 });
    });

    test('a finished run holds no later one to its weights', async () => {
      const site = await open(kind);
      const run = { checkpoint: checkpoint() };
      await site.ask('train', {}, run);
      site.publish(SECOND.files);
      expect(await site.ask('train', {}, run)).toEqual({ ...SECOND.facts, resumedFrom: 0 });
    });

    test('a run whose model has changed in more than its weights names the revision that resumes it', async () => {
      const site = await open(kind);
      const run = { checkpoint: checkpoint() };
      await site.ask('train', {}, { ...run, isCut: true });
      const config = { ...TINY_CONFIG, pretrained_cfg: { ...TINY_CONFIG.pretrained_cfg, mean: [0, 0, 0] } };
      site.publish({ ...SECOND.files, [CONFIG]: JSON.stringify(config) });
      const [, revision] = /^CHECKPOINT_MISMATCH: .*revision: "(\w+)"/.exec((await site.ask('train', {}, run)).error);
      expect(await site.ask('train', { revision }, run)).toEqual({ ...FIRST.facts, resumedFrom: 1 });
    });

    test.each([401, 403])('status %i for an optional file is not its absence', async (status) => {
      const site = await open(kind, { files: tinyEncoderFiles() });
      site.spoil('tokenizer_config.json', { status, times: Infinity });
      const refusal = new RegExp(`^NOT_FOUND: tokenizer_config.json of .* refused with status ${status}`);
      expect(await site.ask('loadText')).toEqual(failure(refusal));
    });

    test('a model that lacks optional files loads offline', async () => {
      const site = await open(kind, { files: tinyEncoderFiles() });
      await site.ask('loadText');
      site.isDown = true;
      expect(await site.ask('loadText')).toEqual({ warnings: [] });
    });

    test('a broken download goes on from where it broke', async () => {
      const site = await open(kind, LARGE);
      site.spoil(WEIGHTS, { cutAt: 5 * MIB, method: 'GET' });
      expect(await site.load({ stallsAt: 5 * MIB })).toEqual(LARGE.facts);
      const [, second, ...others] = site.downloadsOf(WEIGHTS);
      expect([second.range, second.ifRange !== undefined, others]).toEqual([`bytes=${5 * MIB}-`, sendsIfRange, []]);
      site.isDown = true;
      expect(await site.load()).toEqual(LARGE.facts);
    });

    test('a later load goes on from the parts of one that failed', async () => {
      const site = await open(kind, LARGE);
      site.spoil(WEIGHTS, { cutAt: 5 * MIB, method: 'GET' });
      site.spoil(WEIGHTS, { status: 503, headers: { 'retry-after': '3600' }, method: 'GET' });
      expect(await site.load({ stallsAt: 5 * MIB })).toEqual(failure(/^NETWORK/));
      expect(await call('listCache')).toEqual([{ source: site.source, revision: 'unfinished', bytes: 4 * MIB }]);
      expect(await site.load()).toEqual(LARGE.facts);
      expect(site.downloadsOf(WEIGHTS).at(-1).range).toBe(`bytes=${4 * MIB}-`);
      expect(await call('listCache')).toHaveLength(1);
    });

    test('listCache gives each revision, and clearCache deletes one or all', async () => {
      const site = await open(kind);
      await site.load();
      const [{ revision }] = await call('listCache');
      const bytes = FIRST.files[CONFIG].length + FIRST.files[WEIGHTS].length;
      expect(await call('listCache')).toEqual([
        { source: site.source, revision: kind.isHub ? site.commit : revision, bytes },
      ]);
      site.publish({ ...FIRST.files, [CONFIG]: SECOND.files[CONFIG] });
      await site.load();
      await call('clearCache', 'another/model');
      expect(await call('listCache')).toHaveLength(2);

      await call('clearCache', site.source, { revision });
      site.isDown = true;
      expect(await call('listCache')).toHaveLength(1);
      expect(await site.load()).toEqual({ ...FIRST.facts, config: 2 });
      await call('clearCache', site.source);
      expect(await storedKeys()).toEqual([]);
    });

    describe('what 0.1.0 cached', () => {
      async function openWithOldCache() {
        const site = await open(kind);
        for (const [name, content] of Object.entries(FIRST.files)) await keepAsOld(`${site.folder}/${name}`, content);
        return site;
      }

      test('serves offline, and goes once the same is kept anew', async () => {
        const site = await openWithOldCache();
        site.isDown = true;
        expect(await site.load()).toEqual(FIRST.facts);
        site.isDown = false;
        expect(await site.load()).toEqual(FIRST.facts);
        expect((await storedKeys()).filter((key) => !/\w{64}\.(part|json)$/.test(key))).toEqual([]);
      });

      test('gives way to new weights, but stays for a saved task', async () => {
        const site = await openWithOldCache();
        const { file } = await site.ask('saveByReference', { revision: 'wasmtrain-0.1.0' });
        site.publish(SECOND.files);
        expect(await site.load()).toEqual(SECOND.facts);
        expect(await call('loadSaved', file, { hubUrl: site.url })).toEqual(FIRST.facts);
      });
    });
  });

  test('a hub load asks for every file at one commit, and a known commit needs no request', async () => {
    const site = await open(HUB);
    await site.load();
    expect(site.requests.slice(1).filter(({ ref }) => ref !== site.commit)).toEqual([]);
    site.requests.length = 0;
    expect(await site.load({ revision: site.commit })).toEqual(FIRST.facts);
    expect(site.requests).toEqual([]);
    await site.load();
    expect(site.requests).toMatchObject([{ method: 'HEAD', ref: 'main' }]);
  });

  test.each(BOTH)('a token goes to the hub alone: %s', async (_, kind) => {
    const site = await open(kind);
    expect(await site.load({ token: 'secret' })).toEqual(FIRST.facts);
    const expected = site.requests.map(({ isCdn }) => (kind.isHub && !isCdn ? 'Bearer secret' : undefined));
    expect(site.requests.map(({ token }) => token)).toEqual(expected);
  });

  test('a throttled request is repeated, and no sooner than Retry-After says', async () => {
    const site = await open(HUB);
    site.spoil(WEIGHTS, { status: 429, headers: { 'retry-after': '1' } });
    site.spoil(WEIGHTS, { status: 503 });
    expect(await site.load()).toEqual(FIRST.facts);
    const [first, second] = site.downloadsOf(WEIGHTS);
    expect(second.time - first.time).toBeGreaterThan(990);
  });

  test.each(SITES.slice(2))('a file of %s that changes while it is broken off starts again', async (_, kind) => {
    const site = await open(kind);
    site.spoil(WEIGHTS, { cutAt: 20_000, meanwhile: () => site.publish(SECOND.files) });
    expect(await site.load({ stallsAt: 20_000 })).toEqual(SECOND.facts);
  });

  test('an adapter is checked again too', async () => {
    const site = await open(HUB);
    const adapters = await startSite();
    sites.push(adapters);
    const use = () => site.ask('useAdapter', {}, `${adapters.url}/adapter`);
    for (const steps of [1, 2]) {
      const { files, scores } = await site.ask('makeAdapter', {}, steps);
      adapters.publish(Object.fromEntries(files));
      expect(await use()).toEqual({ scores, warnings: [] });
    }
    const online = await use();
    adapters.isDown = true;
    expect(await use()).toEqual(online);
  });

  return { open };
}
