// Apart from the rest, so that a page without pretrained models does not download that.

import { onDemand } from '../base/on-demand.js';
import { host } from '../host.js';

/** One revision of a downloaded model or adapter. */
export interface CachedModel {
  /** A hub id, or the address of a folder. */
  source: string;
  /** The hub's commit, or else a hash of the files. `'unfinished'` is the start of a download. */
  revision: string;
  bytes: number;
}

const loadInventory = () => onDemand('listing downloads', import('./inventory.js'));

/** The downloaded models and adapters. */
export async function listCache(): Promise<CachedModel[]> {
  return (await loadInventory()).listModels();
}

/** Deletes the downloaded models: all, those of one source, or one revision of it. Checkpoints stay. */
export async function clearCache(source?: string | URL, options?: { revision?: string }): Promise<void> {
  return source === undefined ? host().downloads.clear() : (await loadInventory()).deleteModel(source, options);
}
