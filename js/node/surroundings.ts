import { setImmediate } from 'node:timers/promises';
import type { Surroundings } from '../host.js';
import { FolderStore } from './folder-store.js';

export const surroundings: Surroundings = {
  // A MessageChannel would starve the parent's port here.
  yieldToEvents: () => setImmediate(),
  openStore: (folder) => new FolderStore(folder as string),
};
