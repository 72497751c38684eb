import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeFiles } from '../support/folders.js';
import { launchBrowser } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';

let folder, browser, server;

beforeAll(async () => {
  folder = writeFiles(await mkdtemp(join(tmpdir(), 'wasmtrain-text-')), tinyEncoderFiles());
  browser = await launchBrowser();
});
afterEach(() => server.close());
afterAll(async () => {
  await browser.close();
  await rm(folder, { recursive: true });
});

async function open(options) {
  server = await startServer({ mounts: { '/tiny': folder }, ...options });
  return browser.open(server.url);
}

test('a cancelled run resumes after a reload to the same bits, and dispose ends every worker', async () => {
  const page = await open({ isolated: true });
  async function tune({ examples, name, cancelAt }) {
    const { TextClassifier } = await import('wasmtrain/text');
    const topics = await TextClassifier.fromPretrained('/tiny', { seed: 1 });
    const controller = new AbortController();
    const onEpoch = ({ epoch }) => epoch === cancelAt && controller.abort();
    const options = { tune: 'all', epochs: 4, batchSize: 8, checkpoint: { name }, signal: controller.signal, onEpoch };
    const outcome = await topics.fit(examples, options).then(
      ({ resumedFrom }) => resumedFrom,
      (error) => error.name,
    );
    const copy = await TextClassifier.load(await topics.save());
    const predictions = await copy.predict(['my cat', 'москва', '']);
    await Promise.all([topics.dispose(), copy.dispose()]);
    return { outcome, predictions };
  }
  const examples = topicExamples(40);
  const whole = await page.evaluate(tune, { examples, name: 'whole' });
  const cancelled = await page.evaluate(tune, { examples, name: 'parts', cancelAt: 2 });
  expect(cancelled.outcome).toBe('AbortError');
  expect(cancelled.predictions).not.toEqual(whole.predictions);
  await page.reload();
  expect(await page.evaluate(tune, { examples, name: 'parts' })).toEqual({ ...whole, outcome: 10 });
  await Promise.all(page.workers().map((worker) => new Promise((resolve) => worker.once('close', resolve))));
});

test('where blob: workers are forbidden, the error names the option that then works', async () => {
  const page = await open({ headers: { 'Content-Security-Policy': "worker-src 'self'" } });
  const { refusal, width } = await page.evaluate(async () => {
    const { TextClassifier } = await import('wasmtrain/text');
    const workerUrl = '/dist/web/workers/engine.js';
    const refusal = await TextClassifier.fromPretrained('/tiny', { workerUrl }).catch(
      ({ code, message }) => `${code}: ${message}`,
    );
    const tokenizerWorkerUrl = '/dist/web/workers/tokenizer.js';
    const topics = await TextClassifier.fromPretrained('/tiny', { workerUrl, tokenizerWorkerUrl });
    return { refusal, width: (await topics.embed('a cat')).length };
  });
  expect(refusal).toMatch(/^WORKER_FAILED: .*pass tokenizerWorkerUrl/);
  expect(width).toBe(16);
});

test('a call whose tokenizer dies is rejected, and the next one works', async () => {
  const page = await open();
  const outcomes = await page.evaluate(async () => {
    const { TextClassifier } = await import('wasmtrain/text');
    const topics = await TextClassifier.fromPretrained('/tiny');
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function () {
      Worker.prototype.postMessage = postMessage;
      this.terminate();
    };
    return [await topics.embed('a cat').catch(({ code }) => code), (await topics.embed('a cat')).length];
  });
  expect(outcomes).toEqual(['WORKER_FAILED', 16]);
});
