import { join } from 'node:path';
import { launchBrowser } from '../tests/support/browser.js';
import { HUB } from '../tests/support/hub.js';
import { ROOT } from '../tests/support/paths.js';
import { startServer } from '../tests/support/server.js';

/** Calls the default export of a module in bench/page/, in a fresh browser. */
export async function inChromium(module, argument, { isolated = true, mounts } = {}) {
  const own = { '/page': join(ROOT, 'bench/page'), '/limits': join(ROOT, 'build/bench'), '/hub': HUB };
  const server = await startServer({ isolated, mounts: { ...own, ...mounts } });
  const browser = await launchBrowser();
  try {
    const page = await browser.open(server.url);
    return await page.evaluate(
      async ([url, given]) => (await import(url)).default(given),
      [`/page/${module}`, argument],
    );
  } finally {
    await browser.close();
    await server.close();
  }
}
