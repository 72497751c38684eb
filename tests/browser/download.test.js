// What a page fetches to train a small model, with no bundler to leave anything out.

import { gzipSync } from 'node:zlib';
import { hideRelaxedSimd, launchBrowser } from '../support/browser.js';
import { startServer } from '../support/server.js';

const MOST_BYTES = 150_000;

let browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser?.close());

/** In the page. */
async function train(build) {
  const { engineInfo, layers, sequential } = await import('wasmtrain');
  const stack = [layers.conv2d({ filters: 2, kernelSize: 2 }), layers.flatten(), layers.dense({ units: 2 })];
  const model = await sequential({ shape: [2, 2, 1] }, stack);
  const x = Float32Array.of(0, 1, 0, 1, 1, 0, 1, 0);
  const { steps } = await model.fit({ x, y: [0, 1] }, { loss: 'crossEntropy', checkpoint: { name: build } });
  await model.predict(x);
  await model.dispose();
  return { steps, build: (await engineInfo()).build };
}

test.each(['simd', 'relaxed', 'simd-threads', 'relaxed-threads'])(
  'with %s it is at most 150 KB gzipped',
  async (build) => {
    const server = await startServer({ isolated: build.endsWith('threads') });
    try {
      const page = await browser.open(server.url);
      if (build.startsWith('simd')) await page.evaluate(hideRelaxedSimd);
      expect(await page.evaluate(train, build)).toEqual({ steps: 1, build });

      let bytes = 0;
      for (const path of [...server.requests])
        bytes += gzipSync(await (await fetch(server.url + path)).arrayBuffer()).length;
      process.stdout.write(`${build}: ${bytes} bytes gzipped\n`);
      expect(bytes).toBeLessThanOrEqual(MOST_BYTES);
    } finally {
      await server.close();
    }
  },
);

test('a model that the compact core cannot run gets the whole one, which then serves all', async () => {
  const server = await startServer();
  try {
    const page = await browser.open(server.url);
    const coresAfter = async (name, options) => {
      const losses = await page.evaluate(
        async ([name, options]) => {
          const { layers, sequential } = await import('wasmtrain');
          const stack = [layers[name](options), layers.flatten(), layers.dense({ units: 2 })];
          const model = await sequential({ shape: [2, 2] }, stack, { seed: 1 });
          const data = { x: Float32Array.of(0, 1, 0, 1, 1, 0, 1, 0), y: [0, 1] };
          const { history } = await model.fit(data, { loss: 'crossEntropy', epochs: 5 });
          await model.dispose();
          return history.map(({ loss }) => loss);
        },
        [name, options],
      );
      expect(losses.at(-1)).toBeLessThan(losses[0]);
      return server.requests.filter((path) => path.includes('/relaxed-')).length;
    };
    expect(await coresAfter('dense', { units: 2 })).toBe(1);
    expect(await coresAfter('lstm', { units: 2 })).toBe(2);
    expect(await coresAfter('multiHeadAttention', { numHeads: 1, keyDim: 2 })).toBe(2);
    expect(await coresAfter('groupNorm', { groups: 1 })).toBe(2);
    expect(await coresAfter('dense', { units: 2 })).toBe(2);
  } finally {
    await server.close();
  }
});

test('code that is fetched on demand, and does not come, is a NETWORK error', async () => {
  const server = await startServer();
  const page = await browser.open(server.url);
  await page.evaluate(async () => void (globalThis.wasmtrain = await import('wasmtrain')));
  await server.close();
  const failures = await page.evaluate(() => {
    const calls = [wasmtrain.loadModel(new Uint8Array(8)), wasmtrain.checkpoints.list()];
    return Promise.all(calls.map((call) => call.catch(({ code, message }) => `${code}: ${message}`)));
  });
  expect(failures).toEqual([
    expect.stringMatching(/^NETWORK: The code for loadModel could not/),
    expect.stringMatching(/^NETWORK: The code for stored runs could not/),
  ]);
});
