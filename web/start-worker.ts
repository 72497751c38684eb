import { randomId } from '../js/base/bytes.js';
import { ignore } from '../js/base/async.js';
import { reasonOf, WasmTrainError } from '../js/base/errors.js';
import type { WorkerEvents, WorkerHandle } from '../js/host.js';
import { ALIVE, watchLifeline } from './lifeline.js';

const blobUrls = new Map<string, string>();

/** A worker from a Blob needs nothing of the bundler, and works from any origin. */
export function urlOfSource(source: string): string {
  const url = blobUrls.get(source) ?? URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  blobUrls.set(source, url);
  return url;
}

/** `option` is the one by which a caller gives another `url`. */
export function startWorker<To, From>(url: string | URL, option: string, events: WorkerEvents<From>): WorkerHandle<To> {
  const advice = String(url).startsWith('blob:')
    ? `If a Content Security Policy forbids blob: workers, pass ${option}`
    : `Check that ${option}, ${String(url)}, is served from the page's own origin`;
  const name = `wasmtrain:worker:${randomId()}`;
  let worker: Worker;
  try {
    worker = new Worker(url, { name });
  } catch (cause) {
    throw new WasmTrainError('WORKER_FAILED', `No worker could be started: ${reasonOf(cause)}. ${advice}.`, {
      cause,
    });
  }
  worker.onmessage = ({ data }: MessageEvent<From | typeof ALIVE>) => {
    if (data === ALIVE) watchLifeline(name, () => events.death('it was ended from outside'));
    else events.message(data);
  };
  worker.onmessageerror = () => events.death('a message from it could not be read');
  worker.onerror = (event) => {
    event.preventDefault();
    events.death(event.message || `its script could not be loaded. ${advice}`);
  };
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    keepAlive: ignore,
    terminate: () => Promise.resolve(worker.terminate()),
  };
}
