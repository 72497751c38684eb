// Headless Firefox. Playwright drives only its own patched build, so the stock one goes through Puppeteer.
//
//   const browser = await launchFirefox();
//   const page = await browser.open(server.url);   // a Puppeteer page, whose `evaluate` is like Playwright's
//   await browser.close();

import puppeteer from 'puppeteer-core';
import { FIREFOX } from './paths.js';

/** `options` are those of Puppeteer's `launch`. */
export async function launchFirefox(options = {}) {
  // Without a protocol timeout, since one call of `evaluate` may train for minutes.
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: FIREFOX,
    protocolTimeout: 0,
    timeout: 120_000,
    ...options,
  });
  return {
    async open(url) {
      const page = await browser.newPage();
      await page.goto(url);
      return page;
    },
    close: () => browser.close(),
  };
}
