// One page that for an hour loads each task in turn, teaches it under one checkpoint name, saves it and disposes of it.
//
// Chromium keeps some kilobytes for every worker that a page has had, even an empty one. So a second browser starts as
// many empty workers, and what it grows by is not held against the first.

import { readFileSync } from 'node:fs';
import { launchBare } from '../support/bare-page.js';
import { writeHub } from '../support/every-task-files.js';
import { useFolders } from '../support/folders.js';
import { measureStorage } from '../support/indexed-db.js';
import { startSampleServer } from '../support/sample-page.js';

const newFolder = useFolders();

const MINUTES = Number(process.env.SOAK_MINUTES ?? 60);
const READINGS = 40;
/** How far the last quarter's median may lie above the second's. The first quarter fills the engine's caches. */
const NOISE = { beyondControl: 5e6, heap: 0.5e6, live: 0.1e6, usage: 5e6, files: 0, saved: 1000 };

/** In the page. */
function countWorkers() {
  globalThis.workers = 0;
  globalThis.Worker = class extends Worker {
    constructor(...given) {
      super(...given);
      globalThis.workers++;
    }
  };
}

/** In the control's page. */
async function startEmptyWorkers(total) {
  const url = (globalThis.emptyScript ??= URL.createObjectURL(new Blob(['postMessage(0)'])));
  while (globalThis.workers < total) {
    const worker = new Worker(url);
    await new Promise((resolve) => (worker.onmessage = resolve));
    worker.terminate();
  }
}

/** In the page. Gives the number of rounds. */
async function teachFor(milliseconds) {
  const { JOB_NAMES, teachAndSave } = await import('/support/every-task.js');
  const files = (globalThis.files ??= {});
  let rounds = 0;
  for (const end = performance.now() + milliseconds; performance.now() < end;) {
    for (const name of JOB_NAMES) {
      const taught = await teachAndSave(name, '/hub', files[name], { epochs: 2, checkpoint: { name, everySteps: 3 } });
      if (taught.resumedFrom > 0) throw new Error(`${name} was restored, and not trained.`);
      files[name] = taught.file;
      rounds++;
    }
  }
  return rounds;
}

/** In the page. */
const measureSaved = () => Object.values(globalThis.files).reduce((sum, file) => sum + file.byteLength, 0);

/** What Linux counts as the process's own, whether in memory or swapped out. */
function privateBytes({ id }) {
  const sizes = readFileSync(`/proc/${id}/status`, 'utf8').matchAll(/^(?:RssAnon|VmSwap):\s+(\d+) kB/gm);
  return [...sizes].reduce((sum, [, kilobytes]) => sum + 1024 * kilobytes, 0);
}

async function measureMemory(page) {
  await page.send('HeapProfiler.collectGarbage');
  const { usedSize: heap } = await page.send('Runtime.getHeapUsage');
  return { heap, processes: (await page.processes()).map(privateBytes).reduce((sum, bytes) => sum + bytes) };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

test(`${MINUTES} minutes of load, fit, save and dispose grow neither memory nor storage`, async () => {
  const server = await startSampleServer({ isolated: true, mounts: { '/hub': writeHub(newFolder()) } });
  const [page, control] = [await launchBare(server.url), await launchBare(server.url)];
  try {
    for (const each of [page, control]) await each.evaluate(countWorkers);
    const readings = [];
    let rounds = 0;
    while (readings.length < READINGS) {
      rounds += await page.evaluate(teachFor, (MINUTES * 60_000) / READINGS);
      const workers = await page.evaluate(() => globalThis.workers);
      await control.evaluate(startEmptyWorkers, workers);
      const storage = { ...(await page.evaluate(measureStorage)), saved: await page.evaluate(measureSaved) };
      const memory = await measureMemory(page);
      const { processes: ofControl } = await measureMemory(control);
      readings.push({ ...storage, ...memory, workers, ofControl, beyondControl: memory.processes - ofControl });
      process.stdout.write(`After ${rounds} rounds: ${JSON.stringify(readings.at(-1))}\n`);
    }

    const quarter = (index, key) =>
      median(readings.slice((index * READINGS) / 4, ((index + 1) * READINGS) / 4).map((reading) => reading[key]));
    const growths = Object.fromEntries(Object.keys(readings[0]).map((key) => [key, quarter(3, key) - quarter(1, key)]));
    process.stdout.write(`Growth: ${JSON.stringify(growths)}\n`);
    expect(Object.keys(NOISE).filter((key) => !(growths[key] <= NOISE[key]))).toEqual([]);
  } finally {
    await Promise.all([page.close(), control.close(), server.close()]);
  }
});
