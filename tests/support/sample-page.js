// Pages on which `sample` is the module sample-run.js and `wasmtrain` is the package.

import { join } from 'node:path';
import { launchBrowser } from './browser.js';
import { ROOT } from './paths.js';
import { startServer } from './server.js';

const MOUNTS = { '/support': join(ROOT, 'tests/support'), '/pages': join(ROOT, 'tests/browser/pages') };

export function startSampleServer(options = {}) {
  return startServer({ ...options, mounts: { ...MOUNTS, ...options.mounts } });
}

/** Takes a page or a frame. Call it again after a reload. */
export async function loadSample(page) {
  await page.evaluate(async () => {
    globalThis.wasmtrain = await import('wasmtrain');
    globalThis.sample = await import('/support/sample-run.js');
  });
  return page;
}

/** Gives a test file one browser. Each site that a test starts is a new origin, with storage of its own. */
export function useSites() {
  let browser;
  const servers = [];
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());
  afterEach(async () => {
    await Promise.all(servers.splice(0).map((server) => server.close()));
    const [, ...opened] = browser.context.pages();
    await Promise.all(opened.map((page) => page.close()));
  });

  return async function startSite(options) {
    const server = await startSampleServer(options);
    servers.push(server);
    return { ...server, open: async () => loadSample(await browser.open(server.url)) };
  };
}
