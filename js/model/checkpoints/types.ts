// What `checkpoints` takes and gives.

import type { EngineFiles } from '../../host.js';
import type { StoreOption } from './store-location.js';

export interface CheckpointInfo {
  name: string;
  step: number;
  totalSteps: number;
  finished: boolean;
  /** In milliseconds since 1970, as `Date.now()` gives it. */
  savedAt: number;
}

export interface StoreOptions {
  store?: StoreOption;
}

export interface TransferOptions extends StoreOptions, EngineFiles {
  signal?: AbortSignal;
}
