import { ignore, onAbort, withTimeout } from '../base/async.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';

/** Where checkpoints go. Keys are ASCII paths such as `digits/ckpt-7_temp/part-00000-of-00001`. */
export interface CheckpointStore {
  /** Gives undefined for a key that is not there. */
  get(key: string): Promise<Uint8Array | undefined>;
  /** Stores the whole value or nothing, and resolves once it would outlive a crash. */
  put(key: string, bytes: Uint8Array): Promise<unknown>;
  /** A key that is not there is no error. */
  delete(key: string): Promise<unknown>;
  /** Gives the keys that start with `prefix`, in any order. */
  list(prefix: string): Promise<string[]>;
}

const OPERATION_SECONDS = 60;

/** After an abort, an operation gets this long, or this many times as long as the slowest so far took. */
const SECONDS_AFTER_ABORT = 3;
const PATIENCE_AFTER_ABORT = 4;

/** Makes every operation end, and every failure a `STORAGE` error. An abort waits only for a store that answers. */
export function guard(
  store: CheckpointStore,
  signal?: AbortSignal,
  leastSeconds = SECONDS_AFTER_ABORT,
): CheckpointStore {
  let seconds = leastSeconds;
  let stall: Error | undefined;

  function answerOf<T>(operation: Promise<T>): Promise<T> {
    const answer = withTimeout(operation, OPERATION_SECONDS);
    return new Promise((resolve, reject) => {
      const giveUp = (error: Error): void => reject((stall = error));
      const stopListening = onAbort(signal, () => void withTimeout(answer.catch(ignore), seconds).catch(giveUp));
      void answer.then(resolve, reject).finally(stopListening);
    });
  }

  async function attempt<T>(verb: string, key: string, operation: () => Promise<T>): Promise<T> {
    const began = performance.now();
    try {
      if (stall) throw stall;
      const result = await answerOf(Promise.resolve(operation()));
      seconds = Math.max(seconds, (PATIENCE_AFTER_ABORT * (performance.now() - began)) / 1000);
      return result;
    } catch (cause) {
      throw new WasmTrainError('STORAGE', `The store could not ${verb} "${key}": ${reasonOf(cause)}.`, { cause });
    }
  }
  return {
    get: (key) => attempt('read', key, () => store.get(key)),
    put: (key, bytes) => attempt('write', key, () => store.put(key, bytes)),
    delete: (key) => attempt('delete', key, () => store.delete(key)),
    list: (prefix) => attempt('list', prefix, () => store.list(prefix)),
  };
}
