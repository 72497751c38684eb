import { open, readFile, stat } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker, type TransferListItem } from 'node:worker_threads';
import { ignore } from '../base/async.js';
import type { ByteSource } from '../base/bytes.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';
import type { Host, WorkerEvents, WorkerHandle } from '../host.js';
import type { FromWorker } from '../protocol.js';
import { tryLockFile } from './lock-file.js';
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

async function openPath(path: string): Promise<ByteSource> {
  function unreadable(cause: unknown): never {
    throw new WasmTrainError('NOT_FOUND', `The file ${path} cannot be read: ${reasonOf(cause)}.`, { cause });
  }
  const facts = await stat(path).catch(unreadable);
  if (!facts.isFile()) unreadable('it is a folder');

  async function read(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(length);
    const file = await open(path).catch(unreadable);
    const { bytesRead } = await file.read(bytes, 0, length, offset).finally(() => file.close());
    if (bytesRead < length)
      throw new WasmTrainError('BAD_FILE', `The file ${path} was truncated while it was being read.`);
    return bytes;
  }
  return { name: path, size: facts.size, read };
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
  async openLocal(location) {
    const address = String(location);
    if (/^(https?|blob|data):/i.test(address)) return undefined;
    return openPath(/^file:/i.test(address) ? fileURLToPath(address) : address);
  },
};
