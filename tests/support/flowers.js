// Fine-tunes a hub model on the flower photos, in Chromium.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser } from './browser.js';
import { fetchModel, HUB } from './hub.js';
import { DATA } from './paths.js';
import { startServer } from './server.js';

export const FLOWERS = join(DATA, 'flowers');

/** `split` is 'train' or 'test'. Paths start inside FLOWERS. */
export function listFlowers(split) {
  const paths = readdirSync(join(FLOWERS, split), { recursive: true }).filter((path) => path.endsWith('.jpg'));
  return paths.sort().map((path) => ({ path: `${split}/${path}`, label: path.split('/')[0] }));
}

/** Gives the loss and accuracy on the test photos. */
export async function tuneOnFlowers(id, options) {
  await fetchModel(id);
  const server = await startServer({ isolated: true, mounts: { '/hub': HUB, '/flowers': FLOWERS } });
  const browser = await launchBrowser();
  try {
    const page = await browser.open(server.url);
    const run = async ({ id, options, train, test }) => {
      const { ImageClassifier } = await import('wasmtrain/vision');
      const examples = (photos) => photos.map(({ path, label }) => ({ input: `/flowers/${path}`, label }));
      const photos = await ImageClassifier.fromPretrained(id, { hubUrl: '/hub', seed: 1 });
      await photos.fit(examples(train), options);
      return photos.evaluate(examples(test));
    };
    return await page.evaluate(run, { id, options, train: listFlowers('train'), test: listFlowers('test') });
  } finally {
    await browser.close();
    await server.close();
  }
}
