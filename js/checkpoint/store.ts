import { withTimeout } from '../base/async.js';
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

/** Makes every operation end, and every failure a `STORAGE` error. */
export function guard(store: CheckpointStore): CheckpointStore {
  async function attempt<T>(verb: string, key: string, operation: () => Promise<T>): Promise<T> {
    try {
      return await withTimeout(Promise.resolve(operation()), OPERATION_SECONDS);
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
