// The real language models of tests and benchmarks, and their text.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser } from './browser.js';
import { fetchModel, HUB } from './hub.js';
import { DATA } from './paths.js';
import { startServer } from './server.js';

export const DISTILGPT2 = 'distilbert/distilgpt2';
export const SMOLLM2 = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const SMOLLM2_360M = 'HuggingFaceTB/SmolLM2-360M-Instruct';

const FILES = ['config.json', 'generation_config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];

export const fetchLanguageModel = (id) => fetchModel(id, FILES);

/** The first nine tenths to train on, and the rest to test. */
export function shakespeare() {
  const text = readFileSync(join(DATA, 'tiny-shakespeare/input.txt'), 'utf8');
  const split = Math.floor(0.9 * text.length);
  return { train: text.slice(0, split), test: text.slice(split) };
}

/** Fits a hub model in Chromium. Gives its steps' losses, its memory, and its metrics on `test` before and after. */
export async function tuneInChromium(id, { train, test }, options, loading = {}) {
  await fetchLanguageModel(id);
  const server = await startServer({ isolated: true, mounts: { '/hub': HUB } });
  const browser = await launchBrowser();
  try {
    const page = await browser.open(server.url);
    const run = async ({ id, train, test, options, loading }) => {
      const { TextGenerator } = await import('wasmtrain/text');
      const writer = await TextGenerator.fromPretrained(id, { hubUrl: '/hub', seed: 1, ...loading });
      const before = await writer.evaluate(test);
      const losses = [];
      await writer.fit(train, { ...options, onStep: ({ loss }) => losses.push(loss) });
      return { losses, before, after: await writer.evaluate(test), memory: await writer.model.memory() };
    };
    return await page.evaluate(run, { id, train, test, options, loading });
  } finally {
    await browser.close();
    await server.close();
  }
}
