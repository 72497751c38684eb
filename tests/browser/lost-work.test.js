import { launchBrowser } from '../support/browser.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { testLostWork } from '../support/lost-work.js';
import { startSampleServer } from '../support/sample-page.js';
import { tinyEncoderFiles } from '../support/tiny-encoder.js';

const newFolder = useFolders();
const PLACE = { encoder: '/tiny', download: '/tiny/model.safetensors' };

let browser, server, page;
beforeAll(async () => void (browser = await launchBrowser({ args: ['--js-flags=--expose-gc'] })));
afterEach(() => Promise.all([page.close(), server.close()]));
afterAll(() => browser.close());

/** In the page. */
async function main({ place, name, args }) {
  let workers = 0;
  globalThis.Worker = class extends Worker {
    constructor(...parameters) {
      super(...parameters);
      workers++;
    }

    terminate() {
      workers--;
      super.terminate();
    }
  };
  const collect = () => (globalThis.gc(), workers);
  const visits = await import('/support/visits.js');
  return visits[name](place, ...(name === 'drop' ? [collect] : args));
}

testLostWork(async () => {
  // Each server is a new origin, with storage of its own.
  server = await startSampleServer({ mounts: { '/tiny': writeFiles(newFolder(), tinyEncoderFiles()) } });
  page = await browser.open(server.url);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  return async (name, ...args) => {
    const value = await page.evaluate(main, { place: PLACE, name, args });
    await page.reload();
    expect(errors).toEqual([]);
    return value;
  };
});
