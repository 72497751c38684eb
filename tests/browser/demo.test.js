import { execFile, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ImageClassifier } from 'wasmtrain/vision';
import { launchBrowser } from '../support/browser.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { ROOT } from '../support/paths.js';
import { startServer } from '../support/server.js';
import { tinyResNetFiles } from '../support/tiny-resnet.js';

const VITE = join(ROOT, 'node_modules/.bin/vite');
const DEMO = join(ROOT, 'demo');
const FAKE_WEBCAM = ['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream'];
const MARKUP = '<img src=x onerror=alert(1)>';

const newFolder = useFolders();
let server, browser, page, errors;

const folderWith = (files) => writeFiles(newFolder(), files);

// The static build, in a subfolder of a host with no isolation headers. A tiny model stands in for the hub's ResNet.
beforeAll(async () => {
  const site = newFolder();
  const env = { ...process.env, NODE_ENV: 'production', VITE_HUB_URL: '/hub' };
  await promisify(execFile)(VITE, ['build', DEMO, '--outDir', site], { env });
  const mounts = { '/site': site, '/hub/timm/resnet18.a1_in1k/resolve/main': folderWith(tinyResNetFiles()) };
  server = await startServer({ mounts });
});

afterAll(() => server?.close());

beforeEach(async () => {
  browser = await launchBrowser({ args: FAKE_WEBCAM });
  page = await browser.context.newPage();
  page.setDefaultTimeout(100_000);
  errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
});

afterEach(async () => {
  await browser.close();
  expect(errors).toEqual([]);
});

const button = (name) => page.getByRole('button', { name, exact: true });
const inPanel = (text) => page.locator('training-panel').getByText(text);
const shownStep = async () => Number((await inPanel(/^Step/).textContent()).split(' ')[1]);
const predictedLabels = () => page.locator('#scores span[title]').allTextContents();

async function expectToFinish() {
  await inPanel(/^(Finished|Failed)$/).waitFor();
  expect(await page.locator('training-panel').getByRole('alert').textContent()).toBe('');
}

/** Presses the page's first button, cancels, reloads and resumes. */
async function interruptSample() {
  await page.getByRole('button').first().click();
  await inPanel(/^Step \d\d+ of/).waitFor();
  await page.locator('#scores li').first().waitFor();
  await button('Cancel').click();
  await button('Resume').waitFor();
  const cancelledAt = await shownStep();

  await page.reload();
  await button('Resume').waitFor();
  expect(await shownStep()).toBe(cancelledAt);
  await button('Resume').click();
  await inPanel(/^Training$/).waitFor();
  expect(await shownStep()).toBeGreaterThan(cancelledAt);
}

async function pick(name, paths) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(name).click()]);
  await chooser.setFiles(paths);
}

/** `count` PNG files in shades of one colour. */
async function pngFiles(folder, hue, count) {
  const urls = await page.evaluate(
    ([hue, count]) =>
      Array.from({ length: count }, (_, index) => {
        const context = document.createElement('canvas').getContext('2d');
        context.fillStyle = `hsl(${hue} 90% ${45 + (index % 10)}%)`;
        context.fillRect(0, 0, 300, 150);
        return context.canvas.toDataURL();
      }),
    [hue, count],
  );
  return Object.fromEntries(urls.map((url, n) => [`${folder}/${n}.png`, Buffer.from(url.split(',')[1], 'base64')]));
}

test('the first button trains, resumes after a reload, predicts and exports, with no isolation or download', async () => {
  await page.goto(`${server.url}/site/`);
  await interruptSample();
  await expectToFinish();
  expect(parseInt(await page.locator('#summary').textContent())).toBeGreaterThan(85);
  expect((await predictedLabels()).sort()).toEqual(['circle', 'square', 'star', 'triangle']);
  expect(await page.evaluate(() => crossOriginIsolated)).toBe(false);
  expect(server.requests.filter((path) => !path.startsWith('/site/'))).toEqual([]);

  const [download] = await Promise.all([page.waitForEvent('download'), button('Export model').click()]);
  const exported = await ImageClassifier.load(readFileSync(await download.path()));
  const { labels } = exported;
  await exported.dispose();
  expect(labels).toHaveLength(4);

  await page.setViewportSize({ width: 320, height: 640 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  await button('Delete Tiny CNN on drawn shapes').click();
  await Promise.all([inPanel('Not started').waitFor(), page.getByText('Saved runs').waitFor({ state: 'hidden' })]);
});

test('the development server isolates the page, and a run resumes there too', async () => {
  const vite = spawn(VITE, [DEMO, '--host', '127.0.0.1', '--port', '0'], { env: { ...process.env, NO_COLOR: '1' } });
  try {
    const url = await new Promise((resolve, reject) => {
      vite.stdout.on('data', (text) => /http:\S+/.exec(text)?.forEach(resolve));
      vite.on('exit', (code) => reject(new Error(`Vite ended with code ${code}.`)));
    });
    await page.goto(url);
    expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
    await interruptSample();
    await page.close();
  } finally {
    vite.kill();
  }
});

test('picked and dropped folders outlive a reload and fine-tune a pretrained model, their names staying text', async () => {
  await page.goto(`${server.url}/site/`);
  const blue = await pngFiles('blue', 240, 105);
  const red = await pngFiles(MARKUP, 0, 10);
  await pick('Pick a folder', folderWith({ ...red, [`${MARKUP}/<b>.jpg`]: 'no photo', '.DS_Store': '' }));
  await page.getByText('Added 10 photos. Skipped 1 unreadable file: <b>.jpg').waitFor();
  expect(await button('Train on my photos').isDisabled()).toBe(true);

  // More files than a directory reader gives at once.
  const session = await browser.context.newCDPSession(page);
  const data = { items: [], files: [folderWith(blue)], dragOperationsMask: 1 };
  const { x, y } = await page.getByText('Drop folders').boundingBox();
  await button('Pick a folder').click({ trial: true });
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await session.send('Input.dispatchDragEvent', { type, x, y, data });
  await page.getByText('Added 105 photos.').waitFor();

  await page.reload();
  await page.getByLabel('Model').selectOption('photos-resnet');
  expect(await page.locator('#labels strong').allTextContents()).toEqual([MARKUP, 'blue']);
  await button('Train on my photos').click();
  await expectToFinish();

  // Only the same photos in the same order carry on a finished run without a step, which leaves the curve empty.
  await page.reload();
  await button('Resume').click();
  await expectToFinish();
  expect(await inPanel('Validation loss').isVisible()).toBe(false);
  expect(await page.locator('#matrix tbody td').allTextContents()).toEqual(['2', '0', '0', '21']);
  await pick('Try a photo', { name: 'sky.png', mimeType: 'image/png', buffer: blue['blue/0.png'] });
  await page.locator('#scores li:first-child', { hasText: 'blue' }).waitFor();
  expect(await predictedLabels()).toEqual(['blue', MARKUP]);
  expect(await page.locator('main img, main b').count()).toBe(0);

  page.once('dialog', (dialog) => dialog.accept());
  await button('Remove blue').click();
  await page.getByText('Saved runs').waitFor({ state: 'hidden' });
  expect(await page.locator('#labels strong').allTextContents()).toEqual([MARKUP]);
});

test('the webcam gives photos, and then live predictions', async () => {
  await page.goto(`${server.url}/site/`);
  await button('Use webcam').click();
  for (const label of ['early', 'late']) {
    await page.getByLabel('Label for new photos').fill(label);
    await button('Take 10 photos').click();
    await page.getByText(`Added 10 photos to “${label}”`).waitFor();
  }
  await page.getByLabel('Model').selectOption('photos-resnet');
  await button('Train on my photos').click();
  await expectToFinish();

  const frame = await page.locator('#subject').evaluate((canvas) => canvas.toDataURL());
  await page.waitForFunction((frame) => document.querySelector('#subject').toDataURL() !== frame, frame);
  expect((await predictedLabels()).sort()).toEqual(['early', 'late']);

  const stream = await page.locator('video').evaluateHandle((video) => video.srcObject);
  await button('Stop webcam').click();
  expect(await stream.evaluate(({ active }) => active)).toBe(false);
});
