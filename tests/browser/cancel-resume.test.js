import { setTimeout as sleep } from 'node:timers/promises';
import { launchUnattended } from '../support/browser.js';
import { loadSample, startSampleServer, useSites } from '../support/sample-page.js';
import { EPOCH_STEPS, TOTAL_STEPS, WIDE } from '../support/sample-run.js';

const startSite = useSites();

const EPOCHS = 20;
const SETUPS = [
  { isolated: false, threads: 1, cancelMode: 'message' },
  { isolated: true, threads: 1, cancelMode: 'atomics' },
  { isolated: true, threads: 2, cancelMode: 'atomics' },
];

/** In the page: starts a run that a button cancels. It cannot end first, however late the click. */
function trainWithButton({ epochs, model }) {
  document.body.innerHTML = '<output></output><button hidden>Cancel</button>';
  const [output, button] = document.body.children;
  const controller = new AbortController();
  button.onclick = () => controller.abort();
  const options = {
    epochs,
    checkpoint: { name: 'run' },
    signal: controller.signal,
    onStep: ({ step }) => void ((output.value = step), (button.hidden = step < 3)),
    onEpoch: ({ epoch }) => epoch === epochs - 1 && new Promise(() => {}),
  };
  globalThis.cancelled = sample.runSample(options, model);
}

test.each(SETUPS)('Cancel, reload and resume give the same bits: %j', async ({ isolated, threads, cancelMode }) => {
  const page = await (await startSite({ isolated })).open();
  const info = await page.evaluate(() => wasmtrain.engineInfo());
  expect(info.cancelMode).toBe(cancelMode);
  expect(info.threads).toBeGreaterThanOrEqual(threads);
  const run = (options, model) => page.evaluate((both) => sample.runSample(...both), [options, model]);
  const uninterrupted = await run({ epochs: EPOCHS }, { units: WIDE, threads: 1 });

  const model = { units: WIDE, threads };
  await page.evaluate(trainWithButton, { epochs: EPOCHS, model });
  await page.getByRole('button', { name: 'Cancel' }).click();
  expect(await page.evaluate(() => globalThis.cancelled)).toMatchObject({
    error: expect.stringMatching(/^AbortError/),
  });
  const lastSeen = Number(await page.textContent('output'));

  await page.reload();
  await loadSample(page);
  const resumed = await run({ epochs: EPOCHS, checkpoint: { name: 'run' } }, model);
  expect(lastSeen).toBeGreaterThanOrEqual(3);
  expect(lastSeen).toBeLessThan(uninterrupted.steps);
  expect(resumed).toEqual({ ...uninterrupted, resumedFrom: lastSeen });
});

test('a reload with no Cancel carries on from the last save, and finds the lock free', async () => {
  const page = await (await startSite()).open();
  const uninterrupted = await page.evaluate(() => sample.runSample());
  await page.evaluate(
    () =>
      new Promise((reload) => {
        const onEpoch = ({ epoch }) => epoch === 2 && new Promise(() => reload());
        sample.runSample({ checkpoint: { name: 'run', everySteps: 7 }, onEpoch });
      }),
  );
  await page.reload();
  await loadSample(page);
  const resumed = await page.evaluate(() => sample.runSample({ checkpoint: { name: 'run' } }));
  // Leaving a page hides it, and that save may or may not be in time.
  expect([7, 2 * EPOCH_STEPS]).toContain(resumed.resumedFrom);
  expect(resumed).toEqual({ ...uninterrupted, resumedFrom: resumed.resumedFrom });
});

test('a tab that is hidden saves, and trains on', async () => {
  const server = await startSampleServer();
  const browser = await launchUnattended(`${server.url}/pages/hidden.html`);
  const findReport = () => server.requests.find((path) => path.startsWith('/report/'));
  try {
    for (let tenths = 0; tenths < 900 && !findReport(); tenths++) await sleep(100);
  } finally {
    await browser.close();
    await server.close();
  }
  expect(findReport()).toBeDefined();
  expect(JSON.parse(decodeURIComponent(findReport().slice('/report/'.length)))).toEqual({
    steps: TOTAL_STEPS,
    visibility: ['visible', 'hidden', 'hidden', 'hidden'],
    savedWhenHidden: expect.objectContaining({ step: EPOCH_STEPS, finished: false }),
  });
});

describe("the page's longest task", () => {
  const LONG_TASK_MILLISECONDS = 50;

  /** By the main thread's own CPU time, which other processes on the machine do not stretch. */
  async function longestTask(page, work) {
    const browser = page.context().browser();
    await browser.startTracing(page, { categories: ['toplevel', 'blink.user_timing'] });
    await page.evaluate(() => void performance.mark('main thread'));
    await page.evaluate(work);
    // A task is traced once it has ended.
    await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
    const { traceEvents } = JSON.parse(await browser.stopTracing());
    const main = traceEvents.find(({ name }) => name === 'main thread');
    const tasks = traceEvents.filter(({ pid, tid, tdur }) => pid === main.pid && tid === main.tid && tdur);
    expect(tasks.length).toBeGreaterThan(0);
    return tasks.reduce((longest, { tdur }) => Math.max(longest, tdur), 0) / 1000;
  }

  test.each(SETUPS)('is short while 100 MB of data are trained on and saved: %j', async ({ isolated, threads }) => {
    const page = await (await startSite({ isolated })).open();
    await page.evaluate((threads) => {
      const samples = 400_000;
      const x = new Float32Array(samples * 64).map((_, index) => index % 251);
      globalThis.given = { threads, data: { x, y: new Int32Array(samples).map((_, index) => index % 3) } };
    }, threads);

    const longest = await longestTask(page, async () => {
      const { threads, data } = globalThis.given;
      const onStep = ({ step }) => (document.title = step);
      const options = { maxSteps: 30, checkpoint: { name: 'run', everySteps: 10 }, onStep };
      const { error } = await sample.runSample(options, { units: sample.WIDE, threads }, data);
      if (error) throw new Error(error);
    });
    expect(await page.title()).toBe('30');
    expect(longest).toBeLessThan(LONG_TASK_MILLISECONDS);
  });

  test('is seen to be long when a callback does heavy work', async () => {
    const page = await (await startSite()).open();
    const longest = await longestTask(page, async () => {
      function onEpoch() {
        let state = 1;
        for (let round = 0; round < 2e8; round++) state = Math.imul(state, state) + round;
        document.title = state;
      }
      await sample.runSample({ epochs: 1, onEpoch });
    });
    expect(longest).toBeGreaterThan(LONG_TASK_MILLISECONDS);
  });
});
