import { sourceOf } from '../../base/bytes.js';
import { describe, invalid } from '../../base/errors.js';
import { onDemand } from '../../base/on-demand.js';
import { readOptions, signal } from '../../base/options.js';
import { runName } from '../../checkpoint/keys.js';
import { ENGINE_FILE_RULES } from '../builds.js';
import { briefOwner, StoreLocation, storeOption } from './store-location.js';
import type { CheckpointInfo, StoreOptions, TransferOptions } from './types.js';

const TRANSFER_RULES = { store: storeOption, signal, ...ENGINE_FILE_RULES };

export const loadRuns = () => onDemand('stored runs', import('./runs.js'));

/** The runs in a store. */
export const checkpoints = {
  /** The newest checkpoint of each run, the latest first. */
  async list(options?: StoreOptions): Promise<CheckpointInfo[]> {
    const { store } = readOptions(options, { store: storeOption }, 'checkpoints.list');
    return (await loadRuns()).listRuns(store);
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
    const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.export');
    runName(name, 'The name');
    return (await loadRuns()).exportRun(name, settings);
  },

  /** Stores an exported run under its name. A finished run stays until one that is finished replaces it. */
  async import(file: Uint8Array | ArrayBuffer | Blob, options?: TransferOptions): Promise<CheckpointInfo> {
    const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.import');
    const source = sourceOf(file, 'The checkpoint file');
    if (!source) throw invalid(`checkpoints.import takes bytes or a Blob, but was given ${describe(file)}.`);
    return (await loadRuns()).importRun(source, settings);
  },
};
