// A store as the caller names it, and the locks that give each run in it one writer.

import { abortable, ignore } from '../../base/async.js';
import { bytesOf } from '../../base/bytes.js';
import { WasmTrainError } from '../../base/errors.js';
import { isRecord, rule } from '../../base/options.js';
import type { CheckpointStore } from '../../checkpoint/store.js';
import { host, type Unlock } from '../../host.js';

/** In Node, a string is the path of a folder. */
export type StoreOption = CheckpointStore | string;

export const storeOption = rule<StoreOption>(
  "an object with get, put, delete and list, or in Node a folder's path",
  (value) =>
    (typeof value === 'string' && value !== '') ||
    (isRecord(value) && ['get', 'put', 'delete', 'list'].every((method) => typeof value[method] === 'function')),
);

/** Whoever holds a lock may take it again. Others wait for a holder that is ending, and are refused by any other. */
export interface LockOwner {
  isEnding(): boolean;
}

/** Deleting and importing hold a lock only briefly, so a `fit` that comes meanwhile waits. */
export const briefOwner = (): LockOwner => ({ isEnding: () => true });

interface Holding {
  owner: LockOwner;
  count: number;
  unlock: Promise<Unlock | undefined>;
  released: Promise<void>;
  release(): void;
}

const holdings = new Map<StoreOption | undefined, Map<string, Holding>>();

/** Takes whatever a careless store gives for bytes, and for nothing. */
function tolerate(custom: CheckpointStore): CheckpointStore {
  return {
    get: async (key) => bytesOf(await custom.get(key))?.slice(),
    put: async (key, bytes) => void (await custom.put(key, bytes)),
    delete: async (key) => void (await custom.delete(key)),
    list: async (prefix) => [...(await custom.list(prefix))],
  };
}

export class StoreLocation {
  readonly folder?: string;
  readonly #custom?: CheckpointStore;

  constructor(option: StoreOption | undefined) {
    if (typeof option === 'object') this.#custom = option;
    else this.folder = host().resolveFolder(option);
  }

  /** What a worker needs to reach the store. */
  get address(): { folder?: string; isCustom: boolean } {
    return { folder: this.folder, isCustom: this.#custom !== undefined };
  }

  open(): CheckpointStore {
    return this.#custom ? tolerate(this.#custom) : host().openStore(this.folder);
  }

  /** Runs `work` as the only writer of the run `name`, or throws `BUSY`. */
  async withLock<T>(name: string, owner: LockOwner, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const busy = new WasmTrainError(
      'BUSY',
      `The checkpoint "${name}" is in use by another model, tab or process. Wait for it, or use another name.`,
    );
    const find = (): Holding | undefined => holdings.get(this.#custom ?? this.folder)?.get(name);
    let holding = find();
    for (; holding && (holding.owner !== owner || holding.count === 0); holding = find()) {
      if (holding.count > 0 && !holding.owner.isEnding()) throw busy;
      await abortable(holding.released, signal);
    }
    holding ??= this.#hold(name, owner);
    holding.count++;
    try {
      if (!(await holding.unlock)) throw busy;
      return await work();
    } finally {
      if (--holding.count === 0) {
        await holding.unlock.then((unlock) => unlock?.()).catch(ignore);
        holding.release();
      }
    }
  }

  #hold(name: string, owner: LockOwner): Holding {
    const store = this.#custom ?? this.folder;
    const byName = holdings.get(store) ?? new Map<string, Holding>();
    let resolve = ignore;
    const holding: Holding = {
      owner,
      count: 0,
      unlock: host().tryLock(name, this.address),
      released: new Promise((released) => (resolve = released)),
      release() {
        byName.delete(name);
        if (byName.size === 0) holdings.delete(store);
        resolve();
      },
    };
    holdings.set(store, byName.set(name, holding));
    return holding;
  }
}
