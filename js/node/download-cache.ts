import { createHash } from 'node:crypto';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { randomId } from '../base/bytes.js';
import type { DownloadCache } from '../host.js';
import { openPath } from './open-path.js';

function folder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'wasmtrain', 'downloads');
}

function pathOf(key: string): string {
  return join(folder(), key.includes('/') ? createHash('sha256').update(key).digest('hex') : key);
}

export const downloadCache: DownloadCache = {
  get: (key) => openPath(pathOf(key), key).catch(() => undefined),

  async put(key, bytes) {
    // Another process may be writing the same key.
    const draft = `${pathOf(key)}.${randomId()}`;
    await mkdir(folder(), { recursive: true });
    try {
      await writeFile(draft, bytes, { flush: true });
      await rename(draft, pathOf(key));
    } finally {
      await rm(draft, { force: true });
    }
  },

  delete: (key) => rm(pathOf(key), { force: true }),

  keys: () => readdir(folder()).catch(() => []),

  clear: () => rm(folder(), { recursive: true, force: true }),
};
