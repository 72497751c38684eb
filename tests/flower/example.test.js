// examples/flower as it ships, in Chromium.

import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { layers, sequential } from 'wasmtrain';
import { joinFederation } from 'wasmtrain/flower';
import { launchBrowser } from '../support/browser.js';
import { EXAMPLE, startExampleSite, startSuperLink } from '../support/flower.js';
import { useFolders } from '../support/folders.js';
import { tensorsApart } from '../support/numbers.js';
import { FASHION_MNIST } from '../support/paths.js';
import { startFaultyProxy } from './faulty-proxy.js';
import { startPuppet, weightedMean } from './puppet.js';

const newFolder = useFolders();
const readIdx = (name, headerBytes) =>
  gunzipSync(readFileSync(join(FASHION_MNIST, `${name}-ubyte.gz`))).subarray(headerBytes);
const testSet = { x: readIdx('t10k-images-idx3', 16), y: readIdx('t10k-labels-idx1', 8) };

let flower, counter, site, browser, model;
beforeAll(async () => {
  [flower, browser] = await Promise.all([startSuperLink(), launchBrowser()]);
  browser.context.setDefaultTimeout(120_000);
  counter = await startFaultyProxy(flower.url, () => undefined);
  site = await startExampleSite(counter.url);
  model = await sequential({ shape: [784] }, [
    layers.rescale({ scale: 1 / 255 }),
    layers.dense({ name: 'hidden', units: 128, activation: 'relu' }),
    layers.dense({ name: 'head', units: 10 }),
  ]);
});
afterAll(() => Promise.all([model?.dispose(), browser?.close(), site?.close(), counter?.close(), flower?.close()]));

const openPages = () => Promise.all([0, 1].map((share) => browser.open(`${site.url}?share=${share}`)));

test('the proxy passes on the Fleet API, and nothing else of the SuperLink', async () => {
  const post = (origin, path) => fetch(new URL(path, origin), { method: 'POST' }).then(({ status }) => status);
  const [fleet, control] = ['/v1/fleet/pull-messages', '/v1/control/list-runs'];
  expect(await post(flower.url, fleet)).not.toBe(404);
  expect(await post(site.url, fleet)).toBe(await post(flower.url, fleet));
  expect(await post(flower.url, control)).not.toBe(404);
  expect(await post(site.url, control)).toBe(404);
  expect(counter.counts).toEqual({ 'pull-messages': 1 });
});

test('a page that closes mid-round, or is killed, does not stop the others', async () => {
  const puppet = await startPuppet(flower);
  const pages = await openPages();
  const few = { x: testSet.x.subarray(0, 8 * 784), y: testSet.y.subarray(0, 8) };
  // The survivor's first round outlasts the 20 s after which the SuperLink gives up on a silent node.
  let delay = 23_000;
  const onEpoch = () => sleep(delay).then(() => model.stop());
  const survivor = joinFederation(model, few, { url: site.url, loss: 'crossEntropy', onEpoch });

  const round = puppet.round('train', { nodes: 3, config: { 'local-epochs': 100_000 } });
  for (const page of pages) await page.getByText('Training…').waitFor();
  await pages[0].close({ runBeforeUnload: true });
  for (let waits = 0; !counter.counts['unregister-node'] && waits < 150; waits++) await sleep(100);
  await browser.kill();
  const { replies, mean } = await round;
  expect(replies.flatMap(({ error }) => error ?? [])).toEqual(Array(2).fill(expect.stringMatching(/unavailable/i)));
  expect(mean).toEqual(await model.getWeights());
  expect(counter.counts['unregister-node']).toBe(1); // from the page that had the time

  delay = 0;
  const next = await puppet.round('train', { arrays: mean, number: 2 });
  expect(next.replies).toMatchObject([{ metrics: { 'num-examples': 8 } }]);
  await Promise.all([puppet.finish(), browser.relaunch()]);
  expect(await survivor).toEqual({ rounds: 2 });
});

test('two pages and a Python client, each with a third of Fashion-MNIST, reach 85% by the mean of their weights', async () => {
  const app = join(newFolder(), 'app');
  cpSync(join(EXAMPLE, 'app'), app, { recursive: true });
  cpSync(new URL('recorder.py', import.meta.url), join(app, 'recorder.py'));
  const project = join(app, 'pyproject.toml');
  writeFileSync(project, readFileSync(project, 'utf8').replace('fashion.server_app:app', 'recorder:app'));

  const [pages, log] = await Promise.all([openPages(), flower.run(app), flower.addExampleClient(2)]);
  const rounds = [1, 2, 3].map((number) => JSON.parse(readFileSync(join(flower.home, `round-${number}.json`), 'utf8')));
  for (const { replies, mean } of rounds) {
    expect(replies.map(({ metrics }) => metrics['num-examples'])).toEqual([20_000, 20_000, 20_000]);
    expect(new Set(replies.map(({ arrays }) => String(arrays['head.bias'].data))).size).toBe(3);
    expect(tensorsApart(mean, weightedMean(replies), 1e-6)).toEqual({});
  }

  await model.setWeights(rounds.at(-1).mean);
  const { accuracy } = await model.evaluate(testSet, { loss: 'crossEntropy' });
  expect(accuracy).toBeGreaterThanOrEqual(0.85);
  expect(Number(/Round 3: accuracy ([\d.]+)%/.exec(log)[1]) / 100).toBeCloseTo(accuracy, 3);
  for (const page of pages) {
    await page.getByText('The run is over. This page trained in 3 of its rounds.').waitFor({ timeout: 120_000 });
    expect(await page.locator('tbody tr').count()).toBe(3);
  }
});
