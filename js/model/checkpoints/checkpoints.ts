import { onDemand } from '../../base/on-demand.js';
import { readOptions } from '../../base/options.js';
import { runName } from '../../checkpoint/keys.js';
import { briefOwner, StoreLocation, storeOption } from './store-location.js';
import type { CheckpointInfo, StoreOptions, TransferOptions } from './types.js';

export const loadRuns = () => onDemand('stored runs', import('./runs.js'));

/** The runs in a store. */
export const checkpoints = {
  /** The newest checkpoint of each run, the latest first. */
  async list(options?: StoreOptions): Promise<CheckpointInfo[]> {
    return (await loadRuns()).listRuns(options);
  },

  /** Deletes a run, if there is one of that name. */
  async delete(name: string, options?: StoreOptions): Promise<void> {
    const location = new StoreLocation(readOptions(options, { store: storeOption }, 'checkpoints.delete').store);
    await location.withLock(runName(name, 'The name'), briefOwner(), async () =>
      (await loadRuns()).deleteRun(name, location),
    );
  },

  /** The newest whole checkpoint of a run, as one file. */
  async export(name: string, options?: TransferOptions): Promise<Uint8Array<ArrayBuffer>> {
    return (await loadRuns()).exportRun(name, options);
  },

  /** Stores an exported run under its name. A finished run stays until one that is finished replaces it. */
  async import(file: Uint8Array | ArrayBuffer | Blob, options?: TransferOptions): Promise<CheckpointInfo> {
    return (await loadRuns()).importRun(file, options);
  },
};
