// The main job in Firefox: train, cancel with a button, reload, resume, and end in the bits of an uninterrupted run.

import { launchFirefox } from '../support/firefox.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { loadSample, startSampleServer } from '../support/sample-page.js';
import { WIDE } from '../support/sample-run.js';
import { colourExamples, tinyResNetFiles } from '../support/tiny-resnet.js';

const newFolder = useFolders();

let browser;
beforeAll(async () => void (browser = await launchFirefox()));
afterAll(() => browser?.close());

/** In the page: defines the jobs. Each takes fit options, and gives what `fit` does and the bits of the weights. */
function defineJobs({ units, pictures }) {
  async function fileOf({ data, width, height }, type) {
    const canvas = new OffscreenCanvas(width, height);
    const rgba = Uint8ClampedArray.from({ length: 4 * width * height }, (_, at) =>
      at % 4 === 3 ? 255 : data[3 * Math.floor(at / 4) + (at % 4)],
    );
    canvas.getContext('2d').putImageData(new ImageData(rgba, width), 0, 0);
    return canvas.convertToBlob({ type });
  }

  globalThis.jobs = {
    layers: (options) => sample.runSample(options, { units, threads: 2 }),

    async photos(options) {
      const { ImageClassifier } = await import('wasmtrain/vision');
      // Firefox may encode the same canvas differently after a reload, so the files are kept as a user's would be.
      const files = await caches.open('photos');
      const examples = [];
      for (const [index, { input, label }] of pictures.entries()) {
        const type = ['image/png', 'image/jpeg', 'image/webp'][index % 3];
        if (!(await files.match(`/${index}`))) await files.put(`/${index}`, new Response(await fileOf(input, type)));
        examples.push({ input: await (await files.match(`/${index}`)).blob(), label });
      }
      const photos = await ImageClassifier.fromPretrained('/tiny', { seed: 1, threads: 2 });
      try {
        const result = await photos.fit(examples, { tune: 'lora', batchSize: 4, ...options });
        return { ...result, ...(await photos.evaluate(examples)), bits: await sample.bitsOf(photos.model) };
      } catch (error) {
        return { error: String(error) };
      } finally {
        await photos.dispose();
      }
    },
  };
}

/** In the page. */
async function startWithButton(job, options) {
  const { withCancelButton } = await import('/support/cancel-button.js');
  globalThis.cancelled = globalThis.jobs[job](withCancelButton(options));
}

describe.each([
  { isolated: false, build: expect.stringMatching(/^(simd|relaxed)$/), cancelMode: 'message' },
  { isolated: true, build: expect.stringMatching(/-threads$/), cancelMode: 'atomics' },
])('with isolation: $isolated', ({ isolated, ...engine }) => {
  let server;
  beforeAll(async () => {
    server = await startSampleServer({ isolated, mounts: { '/tiny': writeFiles(newFolder(), tinyResNetFiles()) } });
  });
  afterAll(() => server.close());

  test.each([
    ['layers', { warnings: [] }],
    ['photos', { accuracy: 1 }],
  ])('%s: Cancel, reload and resume give the same bits', async (job, expected) => {
    const page = await browser.open(server.url);
    const pictures = colourExamples(12).map(({ input, label }) => ({
      input: { ...input, data: [...input.data] },
      label,
    }));
    const prepare = async () => (await loadSample(page)).evaluate(defineJobs, { units: WIDE, pictures });
    const run = (options) => page.evaluate((job, options) => globalThis.jobs[job](options), job, options);
    const options = { epochs: 20, checkpoint: { name: `${job}-${isolated}` } };

    await prepare();
    expect(await page.evaluate(() => wasmtrain.engineInfo())).toMatchObject(engine);
    const uninterrupted = await run({ epochs: options.epochs });
    expect(uninterrupted).toMatchObject({ resumedFrom: 0, ...expected });

    await page.evaluate(startWithButton, job, options);
    await page.locator('button').click();
    expect(await page.evaluate(async () => (await globalThis.cancelled).error)).toMatch(/^AbortError/);
    const lastStep = await page.evaluate(() => globalThis.lastStep);
    expect(lastStep).toBeLessThan(uninterrupted.steps);

    await page.reload();
    await prepare();
    expect(await run(options)).toEqual({ ...uninterrupted, resumedFrom: lastStep });
    await page.close();
  });
});
