import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoints } from 'wasmtrain';
import { useFolders } from '../support/folders.js';
import { MemoryStore } from '../support/memory-store.js';
import { abortAfterEpoch, bitsOf, fitSample, runSample } from '../support/sample-run.js';
import { TOTAL_STEPS, useSampleModels, WIDE } from '../support/sample-run.js';
import { startScript } from '../support/scripts.js';

const newModel = useSampleModels();
const newFolder = useFolders();
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

let uninterrupted;
beforeAll(async () => void (uninterrupted = await runSample()));

describe('saves', () => {
  test.each([
    [{}, ['ckpt-20']],
    [{ everySteps: 6 }, ['ckpt-18', 'ckpt-20']],
    [{ everySteps: 6, keep: 3 }, ['ckpt-12', 'ckpt-18', 'ckpt-20']],
    [{ everySteps: 5, keep: 1 }, ['ckpt-20']],
  ])('with %j leave %j', async (options, ids) => {
    const store = new MemoryStore();
    expect(await runSample({ checkpoint: { name: 'run', store, ...options } })).toEqual(uninterrupted);
    expect(store.ids).toEqual(ids);
  });

  test('come on a timer', async () => {
    const [model, store] = [await newModel(), new MemoryStore()];
    const onEpoch = () => store.ids.length >= 3 && model.stop();
    const checkpoint = { name: 'run', store, everySeconds: 0.02, keep: 9 };
    expect((await fitSample(model, { epochs: 1e7, checkpoint, onEpoch })).steps).toBeGreaterThanOrEqual(3);
  });

  test('write parts of 4 MiB, then the manifest, and only then delete, while the worker keeps answering', async () => {
    const [model, store, changes] = [await newModel({ units: WIDE }), new MemoryStore(), []];
    store.intercept = async (operation, key, perform) => {
      if (operation === 'put') await model.predict(new Float32Array(64));
      if (operation === 'put' || operation === 'delete') changes.push(`${operation} ${key}`);
      return perform();
    };
    await fitSample(model, { maxSteps: 2, checkpoint: { name: 'run', store, everySteps: 1, keep: 1 } });
    const parts = (id) => [0, 1].map((part) => `run/${id}_temp/part-0000${part}-of-00002`);
    expect(changes).toEqual([
      ...['ckpt-1', 'ckpt-2'].flatMap((id) => [...parts(id), `run/${id}.wt-manifest`].map((key) => `put ${key}`)),
      ...['run/ckpt-1.wt-manifest', ...parts('ckpt-1')].map((key) => `delete ${key}`),
    ]);
    expect(store.files.get(parts('ckpt-2')[0]).length).toBe(4 << 20);
  });

  test('keep the sound weights of a run that diverges, and its error', async () => {
    const store = new MemoryStore();
    const options = { optimizer: { type: 'sgd', learningRate: 1e15 }, checkpoint: { name: 'run', store } };
    const failed = await runSample(options);
    expect(failed.error).toMatch(/^NON_FINITE/);
    expect(await checkpoints.list({ store })).toMatchObject([{ finished: false }]);
    expect(await runSample(options)).toEqual(failed);
  });

  test('report a last one that fails, and the weights stay in memory', async () => {
    const store = join(newFolder(), 'file');
    writeFileSync(store, '');
    const result = await runSample({ checkpoint: { name: 'run', store } });
    expect(result).toMatchObject({ bits: uninterrupted.bits, checkpointError: 'STORAGE' });
    expect(result.warnings.at(-1)).toMatch(/was not saved.*The weights are still in memory/);
  });
});

describe('a store that fails at each of its operations in turn never loses the last good checkpoint', () => {
  const fail = () => Promise.reject(new Error('the disk is on fire'));
  const FAULTS = {
    once: (position, perform) => (position === 0 ? fail() : perform()),
    'once, having done the work': (position, perform) => (position === 0 ? (perform(), fail()) : perform()),
    'for good': (position, perform) => (position >= 0 ? fail() : perform()),
  };

  test.each(Object.keys(FAULTS))('%s', async (fault) => {
    const model = await newModel();
    const initial = await model.getWeights();
    const restored = [];
    model.checkpointCallbacks.registerSave('txt', (id) => id);
    model.checkpointCallbacks.registerRestore('txt', (id, bytes) => restored.push([id, String(Buffer.from(bytes))]));
    const start = new MemoryStore();
    await fitSample(model, { maxSteps: 4, checkpoint: { name: 'run', store: start } });
    start.files.set('run/ckpt-6_temp/part-00000-of-00001', Uint8Array.of(1));

    const failed = new Set();
    for (let turn = 0; ; turn++) {
      const [store, warnings] = [new MemoryStore(start.files), []];
      const checkpoint = { name: 'run', store, everySteps: 8, keep: 1 };
      let newest = 4;
      let operations = 0;
      store.intercept = async (operation, key, perform) => {
        if (operations === turn) failed.add(operation);
        const result = await FAULTS[fault](operations++ - turn, perform);
        if (operation === 'put' && key.endsWith('manifest')) newest = Number(/\d+/.exec(key));
        return result;
      };
      const onWarning = (warning) => warnings.push(warning);
      await model.setWeights(initial);
      const { checkpointError } = await fitSample(model, { checkpoint, onWarning }).catch(
        (error) => (onWarning(error), {}),
      );
      if (operations <= turn) break;
      expect(new Set(warnings.map(({ code }) => code))).toEqual(new Set(['STORAGE']));
      if (fault === 'for good' && newest < TOTAL_STEPS && warnings.length > 1)
        expect(checkpointError.code).toBe('STORAGE');

      const heard = warnings.length;
      const healthy = { ...checkpoint, store: new MemoryStore(store.files) };
      await model.setWeights(initial);
      const { resumedFrom } = await fitSample(model, { checkpoint: healthy, onWarning });
      expect(warnings).toHaveLength(heard);
      expect(resumedFrom).toBeGreaterThanOrEqual(newest);
      expect(restored.at(-1)).toEqual([`ckpt-${resumedFrom}`, `ckpt-${resumedFrom}`]);
      expect(await bitsOf(model)).toBe(uninterrupted.bits);
    }
    expect([...failed].sort()).toEqual(['delete', 'get', 'list', 'put']);
  });
});

describe('damage', () => {
  let whole;
  beforeAll(async () => {
    const [model, store] = [await newModel(), new MemoryStore()];
    model.checkpointCallbacks.registerSave('txt', (id) => id);
    await fitSample(model, { checkpoint: { name: 'run', store, everySteps: 7 }, ...abortAfterEpoch(2) }).catch(
      () => {},
    );
    whole = store.files;
  });

  const HARMS = {
    'a flipped byte': (files, key) =>
      files.set(
        key,
        files.get(key).map((byte, at, { length }) => (at === length >> 1 ? byte ^ 1 : byte)),
      ),
    'a truncation': (files, key) => files.set(key, files.get(key).subarray(1)),
    'a loss': (files, key) => files.delete(key),
  };
  const FILES = ['_temp/part-00000-of-00001', '.txt', '.wt-manifest'];

  test.each(Object.keys(HARMS).flatMap((harm) => FILES.map((file) => [harm, file])))(
    '%s of ckpt-10%s falls back to the checkpoint before',
    async (harm, file) => {
      const store = new MemoryStore(whole);
      HARMS[harm](store.files, `run/ckpt-10${file}`);
      const exported = await checkpoints.export('run', { store });
      expect((await checkpoints.import(exported, { store: new MemoryStore() })).step).toBe(7);

      // Without its manifest a checkpoint never was one.
      const isLeftover = harm === 'a loss' && file === '.wt-manifest';
      const warnings = isLeftover ? [] : [expect.stringMatching(/^STORAGE: ckpt-10 of "run" is damaged/)];
      expect(await runSample({ checkpoint: { name: 'run', store } })).toEqual({
        ...uninterrupted,
        resumedFrom: 7,
        warnings,
      });
      expect(store.ids).toEqual(['ckpt-7', 'ckpt-20']);
    },
  );

  test('to every checkpoint starts the run again, with a warning for each', async () => {
    const store = new MemoryStore([...whole].filter(([key]) => !key.includes('part-')));
    await expect(checkpoints.export('run', { store })).rejects.toMatchObject({ code: 'BAD_FILE' });
    const warnings = ['ckpt-10', 'ckpt-7'].map((id) => expect.stringContaining(`${id} of "run" is damaged`));
    expect(await runSample({ checkpoint: { name: 'run', store } })).toEqual({ ...uninterrupted, warnings });
  });
});

describe('a folder', () => {
  test("loses the leftovers of a killed save, and keeps files that are not the library's", async () => {
    const store = newFolder();
    mkdirSync(join(store, 'run/ckpt-3_temp'), { recursive: true });
    for (const file of ['ckpt-3_temp/part-00000-of-00002', 'ckpt-3.wt-manifest~', 'notes.txt']) {
      writeFileSync(join(store, 'run', file), 'x');
    }
    expect(await runSample({ checkpoint: { name: 'run', store } })).toEqual(uninterrupted);
    const saved = ['run/ckpt-20.wt-manifest', 'run/ckpt-20_temp', 'run/ckpt-20_temp/part-00000-of-00001'];
    expect(filesIn(store)).toEqual(['run', ...saved, 'run/notes.txt']);
    await checkpoints.delete('run', { store });
    expect(filesIn(store)).toEqual(['run', 'run/notes.txt']);
  });

  test('keeps a run of any name inside it, and apart from the others', async () => {
    const [model, outer] = [await newModel(), newFolder()];
    const store = join(outer, 'runs');
    const names = ['..', '../up', 'a', 'a/b', 'a.lock-1', 'ckpt-7', 'grün 🌱', 'x'.repeat(200)];
    for (const [index, name] of names.entries())
      await fitSample(model, { maxSteps: index + 1, checkpoint: { name, store } });
    expect(readdirSync(outer)).toEqual(['runs']);
    for (const [index, name] of names.entries()) {
      const listed = (await checkpoints.list({ store })).sort((a, b) => a.step - b.step);
      expect(listed.map((run) => run.name)).toEqual(names.slice(index));
      await checkpoints.delete(name, { store });
    }
    expect(filesIn(store)).toEqual([]);
  });
});

describe('a second writer of a name is BUSY', () => {
  test.each([
    ['a folder', newFolder],
    ['a custom store', () => new MemoryStore()],
  ])('within a process, in %s', async (_, newStore) => {
    const store = newStore();
    const checkpoint = { name: 'run', store };
    async function onEpoch({ epoch }) {
      if (epoch > 1) return;
      expect((await runSample({ checkpoint })).error).toMatch(/^BUSY/);
      await expect(checkpoints.delete('run', { store })).rejects.toMatchObject({ code: 'BUSY' });
      expect(await runSample({ checkpoint: { name: 'other', store } })).toEqual(uninterrupted);
    }
    expect(await runSample({ checkpoint, onEpoch })).toEqual(uninterrupted);
  });

  test('in another process, whose lock is taken over as soon as it is dead', async () => {
    const checkpoint = { name: 'run', store: newFolder(), everySteps: 3 };
    const writer = startScript(
      (sample, checkpoint, say) => sample.runSample({ checkpoint, onEpoch: () => new Promise(() => say('holding')) }),
      checkpoint,
    );
    try {
      expect(await writer.next()).toBe('holding');
      expect((await runSample({ checkpoint })).error).toMatch(/^BUSY: The checkpoint "run" is in use/);
    } finally {
      await writer.kill();
    }
    expect(await runSample({ checkpoint })).toEqual({ ...uninterrupted, resumedFrom: 3 });
    expect(readdirSync(checkpoint.store)).toEqual(['run']);
  });

  test('but not because of a dead process whose id has been given to another', async () => {
    const store = newFolder();
    writeFileSync(join(store, `run.lock-${process.pid}-1-0123456789abcdef`), '');
    expect(await runSample({ checkpoint: { name: 'run', store } })).toEqual(uninterrupted);
  });
});

describe('checkpoints', () => {
  test('list gives the newest of each run, and nothing for an empty store', async () => {
    const store = join(newFolder(), 'absent');
    expect(await checkpoints.list({ store })).toEqual([]);
    const began = Date.now();
    await runSample({ checkpoint: { name: 'first', store, everySteps: 3 } });
    await runSample({ checkpoint: { name: 'second', store, everySteps: 3 }, ...abortAfterEpoch(1) });
    const listed = await checkpoints.list({ store });
    expect(listed).toEqual([
      { name: 'second', step: 5, totalSteps: 20, finished: false, savedAt: expect.any(Number) },
      { name: 'first', step: 20, totalSteps: 20, finished: true, savedAt: expect.any(Number) },
    ]);
    expect(listed[1].savedAt).toBeGreaterThanOrEqual(began);
  });

  test('an unknown name is NOT_FOUND to export, and nothing to delete', async () => {
    const store = newFolder();
    await expect(checkpoints.export('absent', { store })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await expect(checkpoints.delete('absent', { store })).resolves.toBeUndefined();
  });

  test('export works on a run that is training', async () => {
    const [model, store] = [await newModel(), newFolder()];
    let exported;
    const onEpoch = () => void (exported ??= checkpoints.export('run', { store }).finally(() => model.stop()));
    await fitSample(model, { epochs: 1e7, checkpoint: { name: 'run', store, everySteps: 1, keep: 1 }, onEpoch });
    expect((await checkpoints.import(await exported, { store: newFolder() })).step).toBeGreaterThanOrEqual(4);
  });

  test('import replaces a finished run or the same one, but no other', async () => {
    const [source, finished, unfinished] = [newFolder(), newFolder(), newFolder()];
    await runSample({ checkpoint: { name: 'run', store: source }, ...abortAfterEpoch(2) });
    await runSample({ checkpoint: { name: 'run', store: finished } });
    await runSample({ checkpoint: { name: 'run', store: unfinished }, ...abortAfterEpoch(1) });
    const file = await checkpoints.export('run', { store: source });

    await expect(checkpoints.import(file, { store: unfinished })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
    expect(await checkpoints.list({ store: unfinished })).toMatchObject([{ step: 5 }]);
    for (const store of [finished, source]) {
      await checkpoints.import(file, { store });
      expect(await runSample({ checkpoint: { name: 'run', store } })).toEqual({ ...uninterrupted, resumedFrom: 10 });
    }
  });

  test('export and import take a signal', async () => {
    const [store, empty] = [newFolder(), newFolder()];
    await runSample({ checkpoint: { name: 'run', store } });
    const signal = AbortSignal.abort();
    await expect(checkpoints.export('run', { store, signal })).rejects.toBe(signal.reason);
    const file = await checkpoints.export('run', { store });
    await expect(checkpoints.import(file, { store: empty, signal })).rejects.toBe(signal.reason);
    expect(filesIn(empty)).toEqual([]);
  });

  test.each([
    [{}, 'checkpoint needs the option "name"'],
    [{ name: '' }, 'name of checkpoint must be'],
    [{ name: 'run', keep: 0 }, 'keep of checkpoint must be'],
    [{ name: 'run', every: 5 }, 'checkpoint has no option "every"'],
    [{ name: 'run', store: new Map() }, 'an object with get, put, delete and list'],
  ])('the option %j is refused', async (checkpoint, message) => {
    const refusal = { code: 'INVALID_ARGUMENT', message: expect.stringContaining(message) };
    await expect(fitSample(await newModel(), { checkpoint })).rejects.toMatchObject(refusal);
  });
});
