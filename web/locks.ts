import { ignore } from '../js/base/async.js';
import type { Unlock } from '../js/host.js';

/** After a reload, the old page's lock may linger for a moment. */
const PATIENCE_MILLISECONDS = 700;

/** Holds a Web Lock until the result is called. Gives undefined if it is taken, and rejects where there are none. */
export function hold(name: string, options: LockOptions = {}): Promise<Unlock | undefined> {
  return new Promise((resolve, reject) => {
    const released: Promise<unknown> = navigator.locks.request(name, options, (lock) => {
      if (!lock) return resolve(undefined);
      return new Promise<void>((release) => {
        resolve(() => {
          release();
          return released.then(ignore);
        });
      });
    });
    released.catch(reject);
  });
}

/** Holding a lock also keeps Chrome from freezing a hidden tab. */
export async function tryLock(run: string, store: { isCustom: boolean }): Promise<Unlock | undefined> {
  const name = `wasmtrain:${store.isCustom ? 'custom' : 'checkpoint'}:${run}`;
  // An insecure or sandboxed page has no locks, and so only its own models are kept apart.
  const unlock = await hold(name, { ifAvailable: true }).catch((): Unlock => () => Promise.resolve());
  if (unlock) return unlock;
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MILLISECONDS);
  return hold(name, { signal: patience.signal }).catch(() => undefined);
}
