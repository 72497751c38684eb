// WebKit, which is the engine of every browser on an iPhone: each task's main job, and each of the demo's samples.

import { join } from 'node:path';
import { buildDemo } from '../support/demo.js';
import { writeHub } from '../support/every-task-files.js';
import { JOB_NAMES, runJob } from '../support/every-task.js';
import { useFolders } from '../support/folders.js';
import { startSampleServer } from '../support/sample-page.js';
import { startServer } from '../support/server.js';
import { launchWebKit } from '../support/webkit.js';

const newFolder = useFolders();

let browser;
beforeAll(async () => void (browser = await launchWebKit()));
afterAll(() => browser?.close());

const EPOCHS = 4;

/** In the page. */
const run = async (job, options) => (await import('/support/every-task.js')).runJob(job, '/hub', options);

/** In the page. */
async function startWithButton(job, options) {
  const { runJob } = await import('/support/every-task.js');
  const { withCancelButton } = await import('/support/cancel-button.js');
  globalThis.cancelled = runJob(job, '/hub', withCancelButton(options)).catch(({ name }) => name);
}

/** In the page: learns two colours from files, which the worker decodes. Gives its answer for a canvas of each. */
async function learnFromFiles() {
  const { ImageClassifier } = await import('wasmtrain/vision');
  function paint(fillStyle) {
    const canvas = document.createElement('canvas');
    Object.assign(canvas.getContext('2d'), { fillStyle }).fillRect(0, 0, canvas.width, canvas.height);
    return canvas;
  }
  const examples = [];
  for (const label of ['red', 'blue']) {
    for (const type of ['image/png', 'image/jpeg']) {
      examples.push({ input: await new Promise((resolve) => paint(label).toBlob(resolve, type)), label });
    }
  }
  const photos = await ImageClassifier.fromPretrained('/hub/resnet', { seed: 1 });
  await photos.fit(examples);
  const answers = await photos.predict([paint('blue'), paint('red')]).finally(() => photos.dispose());
  return answers.map(([best]) => best.label);
}

describe.each([
  { isolated: false, build: 'simd', cancelMode: 'message' },
  { isolated: true, build: 'simd-threads', cancelMode: 'atomics' },
])('with isolation: $isolated', ({ isolated, ...engine }) => {
  let hub, server;
  beforeAll(async () => {
    hub = writeHub(newFolder());
    server = await startSampleServer({ isolated, mounts: { '/hub': hub } });
  });
  afterAll(() => server.close());
  beforeEach(() => browser.goto(server.url));

  test(`the build is ${engine.build}, and trains to the bits that it does in Node`, async () => {
    expect(await browser.evaluate(async () => (await import('wasmtrain')).engineInfo())).toMatchObject(engine);
    for (const job of ['layers', 'writing']) {
      expect(await browser.evaluate(run, job, { epochs: 2 })).toEqual(await runJob(job, hub, { epochs: 2 }));
    }
  });

  test('photos are learned from PNG and JPEG files', async () => {
    expect(await browser.evaluate(learnFromFiles)).toEqual(['blue', 'red']);
  });

  test.each(JOB_NAMES)('%s: Cancel, reload and resume give the same bits', async (job) => {
    const unbroken = await browser.evaluate(run, job, { epochs: EPOCHS });
    const options = { epochs: EPOCHS, checkpoint: { name: job } };
    await browser.evaluate(startWithButton, job, options);
    await browser.click(() => document.querySelector('button'));
    const [ending, lastStep] = await browser.evaluate(async () => [await globalThis.cancelled, globalThis.lastStep]);
    expect(ending).toBe('AbortError');
    expect(lastStep).toBeLessThan(unbroken.steps);

    await browser.reload();
    expect(await browser.evaluate(run, job, options)).toEqual({ ...unbroken, resumedFrom: lastStep });
  });
});

describe('the demo', () => {
  let root;
  beforeAll(async () => void (root = await buildDemo(newFolder())));

  /** In the page. */
  function enabledButton(name) {
    const buttons = [...document.querySelectorAll('main > :not([hidden]) button:enabled')];
    return buttons.find(({ textContent }) => textContent.trim() === name);
  }

  /** In the page: what the tab says once its run has ended. */
  function ending() {
    const find = (selector) => document.querySelector(`main > :not([hidden]) ${selector}`);
    const { state, shadowRoot } = find('training-panel');
    const verdict = find('.results:not([hidden]) .verdict')?.textContent;
    const problems = [shadowRoot.querySelector('[part=error]'), find('.problem:not([hidden])')];
    const problem = problems.map((element) => element?.textContent.trim() ?? '').join('');
    return state !== 'running' && (verdict || problem) && { state, verdict, problem };
  }

  test.each([
    ['photos', 'Train on drawn shapes', false],
    ['sound', 'Train on made-up noises', true],
    ['text', 'Train on shop messages', false],
    ['entities', 'Train on travel requests', true],
    ['search', 'Train on an office handbook', false],
    ['writer', 'Train on a pirate’s diary', true],
    ['table', 'Train on home prices', false],
  ])('%s trains on its sample', async (tab, button, isolated) => {
    const server = await startServer({ isolated, mounts: { '/site': join(root, 'site'), '/hub': join(root, 'hub') } });
    try {
      await browser.goto(`${server.url}/site/#${tab}`);
      await browser.click(enabledButton, button);
      expect(await browser.waitFor(ending)).toEqual({
        state: 'finished',
        verdict: expect.stringMatching(/\d/),
        problem: '',
      });
    } finally {
      await server.close();
    }
  });
});
