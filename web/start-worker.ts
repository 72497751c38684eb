import { randomId } from '../js/base/bytes.js';
import { ignore } from '../js/base/async.js';
import { reasonOf, WasmTrainError } from '../js/base/errors.js';
import type { WorkerEvents, WorkerHandle } from '../js/host.js';
import type { FromWorker } from '../js/protocol.js';
import { ALIVE, watchLifeline } from './lifeline.js';

const CSP_ADVICE = 'If a Content Security Policy forbids blob: workers, pass workerUrl';

const blobUrls = new Map<string, string>();

/** A worker from a Blob needs nothing of the bundler, and works from any origin. */
export function urlOfSource(source: string): string {
  const url = blobUrls.get(source) ?? URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  blobUrls.set(source, url);
  return url;
}

export function startWorker(url: string | URL, events: WorkerEvents): WorkerHandle {
  const name = `wasmtrain:worker:${randomId()}`;
  let worker: Worker;
  try {
    worker = new Worker(url, { name });
  } catch (cause) {
    throw new WasmTrainError('WORKER_FAILED', `No worker could be started: ${reasonOf(cause)}. ${CSP_ADVICE}.`, {
      cause,
    });
  }
  worker.onmessage = ({ data }: MessageEvent<FromWorker | typeof ALIVE>) => {
    if (data === ALIVE) watchLifeline(name, () => events.death('it was ended from outside'));
    else events.message(data);
  };
  worker.onmessageerror = () => events.death('a message from it could not be read');
  worker.onerror = (event) => {
    event.preventDefault();
    events.death(event.message || `its script could not be loaded. ${CSP_ADVICE}`);
  };
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    keepAlive: ignore,
    terminate: () => Promise.resolve(worker.terminate()),
  };
}
