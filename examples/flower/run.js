// `make federated`: a SuperLink, a Python client and two pages in headless Chromium, all on loopback.

import { fileURLToPath } from 'node:url';
import { launchBrowser } from '../../tests/support/browser.js';
import { startExampleSite, startSuperLink } from '../../tests/support/flower.js';

const flower = await startSuperLink();
const running = [flower];
try {
  const site = await startExampleSite(flower.url);
  running.push(site);
  const browser = await launchBrowser();
  running.push(browser);

  await flower.addExampleClient(2);
  for (const share of [0, 1]) await browser.open(`${site.url}?share=${share}`);
  await flower.run(fileURLToPath(new URL('app', import.meta.url)), (text) => process.stdout.write(text));
} finally {
  for (const each of running.reverse()) await each.close();
}
