// A browser does not tell a page when it kills a worker. So the worker holds a lock under its own name, and the page
// waits in line for it.

import { ignore } from '../js/base/async.js';
import { hold } from './locks.js';

/** A worker's second message, if it has its lock. */
export const ALIVE = 'alive';

/** In the worker, before anything else. Its first message tells the page which build it is from. */
export function holdLifeline(): Promise<void> {
  self.postMessage(BUILD_STAMP);
  return hold(self.name).then(() => self.postMessage(ALIVE), ignore);
}

/** On the page, once the worker is `ALIVE`. */
export function watchLifeline(name: string, onDeath: () => void): void {
  navigator.locks.request(name, onDeath).catch(ignore);
}
