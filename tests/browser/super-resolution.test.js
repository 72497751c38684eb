import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { launchBrowser } from '../support/browser.js';
import { useFolders } from '../support/folders.js';
import { ROOT } from '../support/paths.js';
import { startServer } from '../support/server.js';

const newFolder = useFolders();
let server, browser;

beforeAll(async () => {
  const site = newFolder();
  const example = join(ROOT, 'examples/super-resolution');
  const env = { ...process.env, NODE_ENV: 'production' };
  await promisify(execFile)(join(ROOT, 'node_modules/.bin/vite'), ['build', example, '--outDir', site], { env });
  server = await startServer({ isolated: true, mounts: { '/site': site } });
  browser = await launchBrowser();
});

afterAll(() => Promise.all([browser?.close(), server?.close()]));

/** Drops a picture of rings, which makes 16 patches. */
async function dropRings() {
  const context = new OffscreenCanvas(256, 256).getContext('2d');
  for (let ring = 40; ring > 0; ring--) {
    context.fillStyle = `hsl(${ring * 67} 60% ${ring % 2 ? 30 : 70}%)`;
    context.beginPath();
    context.arc(110, 140, 5 * ring, 0, 2 * Math.PI);
    context.fill();
  }
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([await context.canvas.convertToBlob()], 'rings.png'));
  document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
}

test('the example learns from a photo, through a cancel and a reload', async () => {
  const page = await browser.open(`${server.url}/site/`);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.setDefaultTimeout(100_000);
  const button = (name) => page.getByRole('button', { name, exact: true });
  const position = page.locator('training-panel').getByText(/^Step/);
  const psnr = async (method) => parseFloat(await page.locator(`#${method} output`).textContent());
  const pickNotes = async () => {
    await page.locator('#picker:enabled').waitFor({ state: 'attached' });
    await page.setInputFiles('#picker', { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('no photo') });
    await page.getByText(/^Not a photo.*notes\.txt$/).waitFor();
    await page.locator('#picker:enabled').waitFor({ state: 'attached' });
  };

  await page.getByText('Add a few sharp photos').waitFor();
  await page.evaluate(dropRings);
  await page.getByText('14 to learn from, 2 held out').waitFor();
  await page.locator('#train:enabled').waitFor();
  expect(await psnr('learned')).toBe(await psnr('bilinear'));

  await button('Train').click();
  await position.getByText(/^Step \d{3} of/).waitFor();
  await button('Cancel').click();
  await button('Resume').waitFor();
  const [cancelledAt, learned] = [await position.textContent(), await psnr('learned')];
  expect(learned).toBeGreaterThan((await psnr('bilinear')) + 1);

  await page.reload();
  await button('Resume').waitFor();
  await pickNotes();
  expect(await position.textContent()).toBe(cancelledAt);
  await button('Resume').click();
  await position.filter({ hasNotText: cancelledAt }).waitFor();
  await button('Cancel').click();
  await button('Resume').waitFor();
  expect(Number((await position.textContent()).split(' ')[1])).toBeGreaterThan(Number(cancelledAt.split(' ')[1]));
  expect(await psnr('learned')).toBeGreaterThan(learned - 1);

  await button('Remove all').click();
  await page.getByText('Add a few sharp photos').waitFor();
  expect(await page.locator('#problem').textContent()).toBe('');
  expect(errors).toEqual([]);
});
