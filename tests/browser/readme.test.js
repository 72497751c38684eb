// The README's first example, word for word, in a page. A tiny ResNet stands in for the hub's.

import { exampleIn } from '../support/examples.js';
import { loadSample, useSites } from '../support/sample-page.js';
import { tinyResNetFiles } from '../support/tiny-resnet.js';

const startSite = useSites();

/** In the page: what the example takes as given. The video shows a rose, and roses are red. */
async function furnish() {
  document.body.innerHTML = '<button id="cancelButton">Cancel</button><video id="video" muted></video>';
  function paint(colour) {
    const canvas = Object.assign(document.createElement('canvas'), { width: 40, height: 40 });
    Object.assign(canvas.getContext('2d'), { fillStyle: colour }).fillRect(0, 0, 40, 40);
    return canvas;
  }
  globalThis.examples = [];
  for (let shade = 150; shade < 250; shade += 10) {
    for (const [label, colour] of Object.entries({ rose: `rgb(${shade} 0 0)`, iris: `rgb(0 0 ${shade})` })) {
      globalThis.examples.push({ input: await new Promise((resolve) => paint(colour).toBlob(resolve)), label });
    }
  }
  const video = document.querySelector('video');
  video.srcObject = paint('rgb(205 0 0)').captureStream();
  await video.play();
}

/** In the page. With `cancels`, the button is pressed as the worker is told to train, since that takes only a moment. */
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
  const files = tinyResNetFiles();
  await page.route('https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/*', (route) => {
    const file = files[route.request().url().split('/').at(-1)];
    return route.fulfill(file ? { body: Buffer.from(file) } : { status: 404 });
  });

  await page.evaluate(furnish);
  expect(await page.evaluate(runExample, { code, cancels: true })).toEqual({ outcome: 'AbortError', finished: false });
  await page.reload();
  await loadSample(page);
  await page.evaluate(furnish);
  expect(await page.evaluate(runExample, { code, cancels: false })).toEqual({ outcome: 'rose', finished: true });
});
