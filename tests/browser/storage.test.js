import { checkpoints } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { loadSample, useSites } from '../support/sample-page.js';
import { abortAfterEpoch, runSample, TOTAL_STEPS, WIDE } from '../support/sample-run.js';

const startSite = useSites();
const newFolder = useFolders();
const checkpoint = { name: 'run' };

const run = (page, options = {}, model = {}) => page.evaluate((both) => sample.runSample(...both), [options, model]);

function runUntil(page, epoch, options, model = {}) {
  return page.evaluate(
    ([epoch, options, model]) => sample.runSample({ ...options, ...sample.abortAfterEpoch(epoch) }, model),
    [epoch, options, model],
  );
}

/** Reaches the database as docs/formats.md describes it, and gives its keys afterwards. */
function editDatabase(page, { flip, remove } = {}) {
  return page.evaluate(
    async ({ flip, remove }) => {
      const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const database = await result(indexedDB.open('wasmtrain', 1));
      const files = database.transaction('checkpoints', 'readwrite').objectStore('checkpoints');
      if (flip) {
        const bytes = new Uint8Array(await result(files.get(flip)));
        bytes[bytes.length >> 1] ^= 1;
        files.put(bytes.buffer, flip);
      }
      if (remove) files.delete(remove);
      return result(files.getAllKeys()).finally(() => database.close());
    },
    { flip, remove },
  );
}

test('a second tab is BUSY for that name alone, until the first is closed', async () => {
  const site = await startSite();
  const [first, second] = [await site.open(), await site.open()];
  await first.evaluate(
    () =>
      new Promise((holding) => {
        sample.runSample({ checkpoint: { name: 'run', everySteps: 3 }, onEpoch: () => new Promise(() => holding()) });
      }),
  );
  expect((await run(second, { checkpoint })).error).toMatch(/^BUSY: The checkpoint "run" is in use/);
  expect(await second.evaluate(() => wasmtrain.checkpoints.delete('run').catch(({ code }) => code))).toBe('BUSY');
  const other = await run(second, { checkpoint: { name: 'other' } });
  expect(other.steps).toBe(TOTAL_STEPS);

  await first.close();
  const resumed = await run(second, { checkpoint });
  expect(resumed.resumedFrom).toBeGreaterThanOrEqual(3);
  expect(resumed.bits).toBe(other.bits);
});

test('a full disk gives warnings, lets training go on, and keeps the last good checkpoint', async () => {
  const site = await startSite();
  const page = await site.open();
  const devTools = await page.context().newCDPSession(page);
  const setQuota = (quotaSize) => devTools.send('Storage.overrideQuotaForOrigin', { origin: site.url, quotaSize });
  // There is room for one checkpoint of 5.5 MB and the first part of another.
  await setQuota(10.2e6);
  const model = { units: WIDE };
  const uninterrupted = await run(page, {}, model);

  const full = await run(page, { checkpoint: { name: 'run', everySteps: 8 } }, model);
  const warning = expect.stringMatching(/^STORAGE: The checkpoint "run" was not saved: .*quota/i);
  expect(full).toEqual({ ...uninterrupted, checkpointError: 'STORAGE', warnings: [warning, warning] });
  expect(await editDatabase(page)).toEqual([
    'run/ckpt-8.wt-manifest',
    'run/ckpt-8_temp/part-00000-of-00002',
    'run/ckpt-8_temp/part-00001-of-00002',
  ]);

  await setQuota(1e9);
  expect(await run(page, { checkpoint }, model)).toEqual({ ...uninterrupted, resumedFrom: 8 });
});

describe('without IndexedDB, training goes on with a warning', () => {
  function expectTrainedWithoutStore(result) {
    expect(result).toMatchObject({ steps: TOTAL_STEPS, checkpointError: 'STORAGE' });
    expect(result.warnings).toEqual([
      expect.stringMatching(/^STORAGE: Checkpoints of "run" cannot be reached/),
      expect.stringMatching(/^STORAGE: .* was not saved.* The weights are still in memory/),
    ]);
  }

  test('in a browser that has none', async () => {
    const page = await (await startSite()).open();
    const result = await run(page, { checkpoint }, { workerUrl: '/pages/faulty-worker.js?fault=no-indexed-db' });
    expectTrainedWithoutStore(result);
    expect(result.warnings[0]).toContain('this browser has no IndexedDB');
  });

  test('in a sandboxed frame, which is denied it and Web Locks too', async () => {
    const page = await (await startSite({ headers: { 'Access-Control-Allow-Origin': '*' } })).open();
    await page.setContent('<iframe sandbox="allow-scripts" src="/"></iframe>');
    const frame = await loadSample(page.frames()[1]);
    expectTrainedWithoutStore(await run(frame, { checkpoint }));
    expect(await frame.evaluate(() => wasmtrain.checkpoints.list().catch(({ code }) => code))).toBe('STORAGE');
  });
});

test('clearing the database in the middle of a run is not held up, and the run saves again', async () => {
  const page = await (await startSite()).open();
  const result = await page.evaluate(() => {
    const clear = () => new Promise((resolve) => (indexedDB.deleteDatabase('wasmtrain').onsuccess = resolve));
    return sample.runSample({
      checkpoint: { name: 'run', everySteps: 7 },
      onEpoch: ({ epoch }) => epoch === 2 && clear(),
    });
  });
  expect(result).toMatchObject({ steps: TOTAL_STEPS, warnings: [] });
  expect(await run(page, { checkpoint })).toEqual({ ...result, resumedFrom: TOTAL_STEPS });
});

test.each([
  ['a flipped byte', { flip: 'run/ckpt-10_temp/part-00001-of-00002' }, 'does not match its checksum'],
  ['a missing chunk', { remove: 'run/ckpt-10_temp/part-00000-of-00002' }, 'is missing'],
  ['a flipped byte in the manifest', { flip: 'run/ckpt-10.wt-manifest' }, 'The manifest'],
])('%s falls back to the checkpoint before', async (_, damage, reason) => {
  const page = await (await startSite()).open();
  const model = { units: WIDE };
  const uninterrupted = await run(page, {}, model);
  await runUntil(page, 2, { checkpoint: { name: 'run', everySteps: 7 } }, model);
  await editDatabase(page, damage);
  const warning = expect.stringMatching(`^STORAGE: ckpt-10 of "run" is damaged.*${reason}`);
  expect(await run(page, { checkpoint }, model)).toEqual({ ...uninterrupted, resumedFrom: 7, warnings: [warning] });
  expect((await editDatabase(page)).filter((key) => key.includes('ckpt-10'))).toEqual([]);
});

test('a run moves from the browser to Node and back', async () => {
  const page = await (await startSite()).open();
  const store = newFolder();
  const uninterrupted = await run(page);

  await runUntil(page, 1, { checkpoint });
  const exported = await page.evaluate(() => wasmtrain.checkpoints.export('run'));
  expect(await checkpoints.import(new Uint8Array(exported), { store })).toMatchObject({ name: 'run', step: 5 });
  await runSample({ checkpoint: { name: 'run', store }, ...abortAfterEpoch(3) });

  const returned = await checkpoints.export('run', { store });
  await page.evaluate((bytes) => wasmtrain.checkpoints.import(new Blob([bytes])), returned);

  const resumed = await run(page, { checkpoint });
  expect(resumed).toMatchObject({ resumedFrom: 15, steps: TOTAL_STEPS, warnings: [] });
  resumed.history.forEach(({ loss }, epoch) => expect(loss).toBeCloseTo(uninterrupted.history[epoch].loss, 4));
});

test('a folder is refused as a store', async () => {
  const page = await (await startSite()).open();
  const { error } = await run(page, { checkpoint: { name: 'run', store: 'runs' } });
  expect(error).toMatch(/^INVALID_ARGUMENT: A store can be a folder only in Node/);
});
