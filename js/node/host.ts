import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ignore } from '../base/async.js';
import type { Host } from '../host.js';
import { downloadCache } from './download-cache.js';
import { FolderStore } from './folder-store.js';
import { tryLockFile } from './lock-file.js';
import { openPath } from './open-path.js';
import { startWorker } from './start-worker.js';
import { surroundings } from './surroundings.js';

const DEFAULT_FOLDER = '.wasmtrain';

function pathOf(location: string | URL): string {
  const address = String(location);
  return /^file:/i.test(address) ? fileURLToPath(address) : address;
}

export const nodeHost: Host = {
  ...surroundings,
  cores: availableParallelism,
  canShareMemory: () => typeof SharedArrayBuffer === 'function',
  readWasm: (build) => readFile(new URL(`../wasm/${build}.wasm`, import.meta.url)),
  startWorker: (events) => startWorker('engine', events),
  resolveFolder: (folder) => resolve(folder ?? DEFAULT_FOLDER),
  // Only its owner knows how to lock a custom store against other processes.
  tryLock: (run, { folder }) => (folder ? tryLockFile(folder, run) : Promise.resolve(() => Promise.resolve())),
  onHidden: () => ignore,
  downloads: downloadCache,
  async openLocal(location) {
    return /^(https?|blob|data):/i.test(String(location)) ? undefined : openPath(pathOf(location));
  },
  writeLocal(location, bytes) {
    const path = resolve(pathOf(location));
    return new FolderStore(dirname(path)).put(basename(path), bytes);
  },
};
