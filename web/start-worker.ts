import { ignore } from '../js/base/async.js';
import { randomId } from '../js/base/bytes.js';
import { reasonOf, WasmTrainError } from '../js/base/errors.js';
import type { WorkerEvents, WorkerHandle } from '../js/host.js';
import { ALIVE, watchLifeline } from './lifeline.js';

export const STALE = 'is not from this build of wasmtrain. Copy it from the package again, and clear any cache of it';

/** A script that is no worker of ours may load, and then never say a word. */
const GREETING_SECONDS = 60;

const blobUrls = new Map<string, string>();

/** A worker from a Blob needs nothing of the bundler, and works from any origin. */
export function urlOfSource(source: string): string {
  const url = blobUrls.get(source) ?? URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  blobUrls.set(source, url);
  return url;
}

/** `option` is the one by which a caller gives another `url`. */
export function startWorker<To, From>(url: string | URL, option: string, events: WorkerEvents<From>): WorkerHandle<To> {
  const isEmbedded = String(url).startsWith('blob:');
  const advice = isEmbedded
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
  const giveUp = (): void => events.death(`${option}, ${String(url)}, gave no answer in ${GREETING_SECONDS} s`);
  const patience = isEmbedded ? undefined : setTimeout(giveUp, GREETING_SECONDS * 1000);
  worker.onmessage = ({ data: greeting }) => {
    clearTimeout(patience);
    if (greeting !== BUILD_STAMP) return events.death(`${option}, ${String(url)}, ${STALE}`);
    worker.onmessage = ({ data }: MessageEvent<From | typeof ALIVE>) => {
      if (data === ALIVE) watchLifeline(name, () => events.death('it was ended from outside'));
      else events.message(data);
    };
  };
  worker.onmessageerror = () => events.death('a message from it could not be read');
  worker.onerror = (event) => {
    event.preventDefault();
    events.death(event.message || `its script could not be loaded. ${advice}`);
  };
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    keepAlive: ignore,
    terminate() {
      clearTimeout(patience);
      return Promise.resolve(worker.terminate());
    },
  };
}
