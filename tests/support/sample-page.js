// Pages on which `sample` is the module sample-run.js and `wasmtrain` is the package.

import { join } from 'node:path';
import { ROOT } from './paths.js';
import { startServer } from './server.js';

export function startSampleServer(options = {}) {
  return startServer({ ...options, mounts: { '/support': join(ROOT, 'tests/support'), ...options.mounts } });
}

/** Call it again after a reload. */
export async function loadSample(page) {
  await page.evaluate(async () => {
    globalThis.wasmtrain = await import('wasmtrain');
    globalThis.sample = await import('/support/sample-run.js');
  });
  return page;
}
