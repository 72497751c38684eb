// The README's first example, word for word, in a page. A tiny ResNet stands in for the hub's.

import { standInForHub } from '../support/example-page.js';
import { exampleIn } from '../support/examples.js';
import { loadSample, useSites } from '../support/sample-page.js';

const startSite = useSites();

const furnish = async () => (await import('/pages/example-givens.js')).usual();

/** In the page. With `cancels`, the button is pressed as the worker is told to train, since training is so quick. */
async function runExample({ code, cancels }) {
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (message, transfer) {
    postMessage.call(this, message, transfer);
    if (cancels && message.command === 'fit') queueMicrotask(() => document.querySelector('button').click());
  };
  const module = new Blob([code, 'export { best };'], { type: 'text/javascript' });
  const outcome = await import(URL.createObjectURL(module)).then(
    ({ best }) => best.label,
    ({ name }) => name,
  );
  return { outcome, finished: (await wasmtrain.checkpoints.list()).some(({ finished }) => finished) };
}

test('it is ten lines at most, and it cancels, and after a reload trains and predicts', async () => {
  const code = exampleIn('README.md', 'js');
  expect(code.split('\n').filter(Boolean).length).toBeLessThanOrEqual(10);

  const page = await (await startSite()).open();
  await standInForHub(page);

  await page.evaluate(furnish);
  expect(await page.evaluate(runExample, { code, cancels: true })).toEqual({ outcome: 'AbortError', finished: false });
  await page.reload();
  await loadSample(page);
  await page.evaluate(furnish);
  expect(await page.evaluate(runExample, { code, cancels: false })).toEqual({ outcome: 'rose', finished: true });
});
