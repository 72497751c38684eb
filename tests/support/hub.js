// Real models from huggingface.co. Each downloads once into the cache, and reaches the browser over loopback.

import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { CACHE } from './paths.js';

/** Laid out as the hub's addresses are: with `mounts: { '/hub': HUB }`, pass `hubUrl: '/hub'`. */
export const HUB = join(CACHE, 'hub');

/** Gives the folder that holds `files` of the model `id`. */
export async function fetchModel(id, files = ['config.json', 'model.safetensors']) {
  const folder = join(HUB, id, 'resolve/main');
  for (const file of files) {
    const path = join(folder, file);
    if (existsSync(path)) continue;
    const url = `https://huggingface.co/${id}/resolve/main/${file}`;
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url} answered with status ${response.status}`);
    await mkdir(dirname(path), { recursive: true });
    await pipeline(response.body, createWriteStream(`${path}.${process.pid}`));
    await rename(`${path}.${process.pid}`, path);
  }
  return folder;
}
