import { join } from 'node:path';
import { launchBrowser } from '../support/browser.js';
import { LARGE, testDownloads, WEIGHTS } from '../support/download-rules.js';
import { ROOT } from '../support/paths.js';
import { startServer } from '../support/server.js';

let browser, server, page;
let runs = 0;

beforeAll(async () => {
  browser = await launchBrowser();
  server = await startServer({ mounts: { '/support': join(ROOT, 'tests/support') } });
  await browser.context.exposeFunction('onStall', () => globalThis.onStall());
  page = await browser.open(server.url);
});
afterAll(() => Promise.all([browser?.close(), server?.close()]));
beforeEach(() => page.evaluate(() => caches.delete('wasmtrain')));

/** As JSON, which Playwright carries far faster than a long array. */
async function call(...given) {
  const answer = await page.evaluate(async (json) => {
    const [name, ...args] = JSON.parse(json);
    return JSON.stringify((await (await import('/support/download-client.js'))[name](...args)) ?? null);
  }, JSON.stringify(given));
  return JSON.parse(answer);
}

const storedKeys = () =>
  page.evaluate(async () => (await (await caches.open('wasmtrain')).keys()).map(({ url }) => url));

const keepAsOld = (url, content) =>
  page.evaluate(
    async ([url, base64]) => {
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      await (await caches.open('wasmtrain')).put(url, new Response(bytes));
    },
    [url, Buffer.from(content).toString('base64')],
  );

const { open } = testDownloads({
  call,
  keepAsOld,
  storedKeys,
  checkpoint: () => ({ name: `run ${++runs}` }),
  sendsIfRange: false,
});

test('what 0.1.0 cached is listed, and can be deleted', async () => {
  await keepAsOld(`${server.url}/hub/owner/tiny/resolve/main/config.json`, '{}');
  await keepAsOld(`${server.url}/hub/owner/tiny/resolve/main/${WEIGHTS}`, 'weights');
  await keepAsOld(`/tiny/${WEIGHTS}`, 'weights');
  expect(await call('listCache')).toEqual([
    { source: `${server.url}/tiny`, revision: 'wasmtrain-0.1.0', bytes: 7 },
    { source: 'owner/tiny', revision: 'wasmtrain-0.1.0', bytes: 9 },
  ]);
  for (const source of ['owner/tiny', '/tiny']) await call('clearCache', source);
  expect(await storedKeys()).toEqual([]);
});

test('a file that the browser refuses whole is kept in parts', async () => {
  // As in a private window, whose limit depends on the machine's memory.
  await page.evaluate(() => {
    const { put } = Cache.prototype;
    Cache.prototype.put = async function (url, response) {
      if ((await response.clone().blob()).size > 5e6)
        throw new DOMException('Unexpected internal error', 'UnknownError');
      return put.call(this, url, response);
    };
  });
  const site = await open({ isHub: true }, LARGE);
  expect(await site.load()).toEqual(LARGE.facts);
  site.isDown = true;
  expect(await site.load()).toEqual(LARGE.facts);
  await page.reload();
});

test('a model that is over the quota loads, says so, and leaves nothing behind', async () => {
  const small = await startServer({ mounts: { '/support': join(ROOT, 'tests/support') } });
  await page.goto(small.url);
  const session = await browser.context.newCDPSession(page);
  await session.send('Storage.overrideQuotaForOrigin', { origin: small.url, quotaSize: 6e6 });
  try {
    const site = await open({ isHub: true }, LARGE);
    const warnings = [expect.stringMatching(/^STORAGE: "owner\/tiny" .* cannot be kept.*Quota/)];
    expect(await site.load()).toEqual({ ...LARGE.facts, warnings });
    expect(await storedKeys()).toEqual([]);
  } finally {
    await page.goto(server.url);
    await small.close();
  }
});

test("once a task is open, it needs nothing more from the application's server", async () => {
  const site = await open({ isHub: true });
  const application = await startServer();
  const other = await browser.open(application.url);
  await other.evaluate(async (hubUrl) => {
    globalThis.wasmtrain = await import('wasmtrain');
    const { ImageClassifier } = await import('wasmtrain/vision');
    globalThis.photos = await ImageClassifier.fromPretrained('owner/tiny', { hubUrl });
  }, site.url);
  await application.close();

  const outcome = await other.evaluate(async () => {
    const { photos, wasmtrain } = globalThis;
    const photo = (level) => ({ data: new Uint8Array(48).fill(level), width: 4, height: 4 });
    const examples = [0, 255].map((level) => ({ input: photo(level), label: String(level) }));
    const { steps } = await photos.fit(examples, { maxSteps: 2, replicas: 2, checkpoint: { name: 'offline' } });
    await (await wasmtrain.loadModel(await photos.model.save())).dispose();
    return [steps, (await wasmtrain.checkpoints.list()).length, (await wasmtrain.listCache()).length];
  });
  expect(outcome).toEqual([2, 1, 1]);
  await other.close();
});
