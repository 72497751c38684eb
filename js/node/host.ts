import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker, type TransferListItem } from 'node:worker_threads';
import { ignore } from '../base/async.js';
import { invalid, reasonOf } from '../base/errors.js';
import type { Host, WorkerEvents, WorkerHandle } from '../host.js';
import type { FromWorker } from '../protocol.js';
import { downloadCache } from './download-cache.js';
import { tryLockFile } from './lock-file.js';
import { openPath } from './open-path.js';
import { surroundings } from './surroundings.js';

const DEFAULT_FOLDER = '.wasmtrain';

function startWorker(events: WorkerEvents): WorkerHandle {
  // The parent's flags, such as --input-type or a loader, are not meant for this file.
  const worker = new Worker(new URL('./workers/engine.js', import.meta.url), { execArgv: [] });
  worker.on('message', (message: FromWorker) => events.message(message));
  worker.on('error', (error) => events.death(reasonOf(error)));
  worker.on('exit', (code) => events.death(`it exited with code ${code}`));
  return {
    post: (message, transfer) => worker.postMessage(message, transfer as TransferListItem[]),
    keepAlive: (alive) => (alive ? worker.ref() : worker.unref()),
    terminate: () => worker.terminate().then(ignore),
  };
}

export const nodeHost: Host = {
  ...surroundings,
  cores: availableParallelism,
  canShareMemory: () => typeof SharedArrayBuffer === 'function',
  readWasm: (build) => readFile(new URL(`../wasm/${build}.wasm`, import.meta.url)),
  startWorker,
  resolveFolder: (folder) => resolve(folder ?? DEFAULT_FOLDER),
  // Only its owner knows how to lock a custom store against other processes.
  tryLock: (run, { folder }) => (folder ? tryLockFile(folder, run) : Promise.resolve(() => Promise.resolve())),
  onHidden: () => ignore,
  downloads: downloadCache,
  decodesImages: false,
  snapshot: () => undefined,
  capture() {
    throw invalid('capture takes a video element, which only browsers have.');
  },
  async openLocal(location) {
    const address = String(location);
    if (/^(https?|blob|data):/i.test(address)) return undefined;
    return openPath(/^file:/i.test(address) ? fileURLToPath(address) : address);
  },
};
