import { Worker, type TransferListItem } from 'node:worker_threads';
import { ignore } from '../base/async.js';
import { reasonOf } from '../base/errors.js';
import type { WorkerEvents, WorkerHandle } from '../host.js';

/** Runs the module of that name in `workers/`. */
export function startWorker<To, From>(name: string, events: WorkerEvents<From>): WorkerHandle<To> {
  // The parent's flags, such as --input-type or a loader, are not meant for this file.
  const worker = new Worker(new URL(`./workers/${name}.js`, import.meta.url), { execArgv: [] });
  worker.on('message', (message: From) => events.message(message));
  worker.on('error', (error) => events.death(reasonOf(error)));
  worker.on('exit', (code) => events.death(`it exited with code ${code}`));
  return {
    post: (message, transfer) => worker.postMessage(message, transfer as TransferListItem[]),
    keepAlive: (alive) => (alive ? worker.ref() : worker.unref()),
    terminate: () => worker.terminate().then(ignore),
  };
}
