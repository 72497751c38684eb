import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { useFolders } from '../support/folders.js';
import { fitSample, runSample, sampleData, useSampleModels, WIDE } from '../support/sample-run.js';
import { startScript } from '../support/scripts.js';

const newModel = useSampleModels();
const newFolder = useFolders();

test.each([
  ['engine', 0],
  ['pool thread', 1],
])('a killed %s fails every call, and a new model carries on from the last checkpoint', async (_, killed) => {
  const workers = [];
  const noteWorker = ({ worker }) => workers.push(worker);
  subscribe('worker_threads', noteWorker);
  const model = await newModel({ units: WIDE, threads: 2 }).finally(() => unsubscribe('worker_threads', noteWorker));
  expect(workers).toHaveLength(2);

  const checkpoint = { name: 'run', store: newFolder(), everySteps: 3 };
  const failed = { code: 'WORKER_FAILED' };
  async function predictForEver() {
    for (;;) await model.predict(sampleData().x);
  }
  const onEpoch = () => new Promise(() => void workers[killed].terminate());
  const calls = [fitSample(model, { checkpoint, onEpoch }), predictForEver(), predictForEver()];
  await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(failed)));
  await expect(model.getWeights()).rejects.toMatchObject(failed);
  expect(workers.map(({ threadId }) => threadId)).toEqual([-1, -1]);

  const uninterrupted = await runSample({ epochs: 4 }, { units: WIDE });
  expect(await runSample({ checkpoint }, { units: WIDE })).toEqual({ ...uninterrupted, resumedFrom: 3 });
});

test('a script runs to its end and exits by itself, without dispose', async () => {
  const script = startScript(async (sample, store, say) => {
    await sample.sampleModel({ threads: 2 });
    const model = await sample.sampleModel({ units: sample.WIDE, threads: 2 });
    model.checkpointCallbacks.registerSave('txt', () => 'state');
    await sample.fitSample(model, { checkpoint: { name: 'run', store }, ...sample.abortAfterEpoch(1) }).catch(() => {});
    // Nothing but the library keeps the process alive for this run.
    sample.fitSample(model, { checkpoint: { name: 'run', store } }).then(({ steps }) => say(steps));
  }, newFolder());
  expect([await script.next(), await script.exited]).toEqual([20, 0]);
});

test('200 rounds of create, fit and dispose leave memory and the number of workers flat', async () => {
  async function main(sample, _, say) {
    let workers = 0;
    process.on('worker', (worker) => (workers++, worker.once('exit', () => workers--)));
    for (let round = 1; round <= 200; round++) {
      const model = await sample.sampleModel({ units: sample.WIDE, threads: 1 + (round % 2) });
      await sample.fitSample(model, { maxSteps: 1 });
      await model.dispose();
      if (round !== 40 && round !== 200) continue;
      globalThis.gc();
      say({ workers, ...process.memoryUsage() });
    }
  }
  const script = startScript(main, undefined, ['--expose-gc']);
  const [early, late] = [await script.next(), await script.next()];
  expect([early.workers, late.workers, await script.exited]).toEqual([0, 0, 0]);
  // Each model touches over 7 MB, so 160 that leaked would be over a gigabyte.
  expect(late.rss - early.rss).toBeLessThan(40e6);
  expect(late.heapUsed - early.heapUsed).toBeLessThan(1e6);
});

test("many runs, saves, restores and aborts on one model leave the engine's heap flat", async () => {
  const CONTENT_BYTES = 1 << 20;
  const model = await newModel({ units: WIDE });
  model.checkpointCallbacks.registerSave('bin', () => new Uint8Array(CONTENT_BYTES));
  const sizes = [];
  for (let round = 0; round < 48; round++) {
    const [controller, checkpoint] = [new AbortController(), { name: 'run', store: newFolder() }];
    const options = { maxSteps: 6, checkpoint, signal: controller.signal, onEpoch: () => controller.abort() };
    await fitSample(model, options).catch(() => fitSample(model, { maxSteps: 6, checkpoint }));
    sizes.push((await model.memory()).heapBytes);
  }
  // Once, in any round, the content may find no hole that fits it.
  expect(sizes.at(-1) - sizes[3]).toBeLessThan(1.25 * CONTENT_BYTES);
});
