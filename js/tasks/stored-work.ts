// What a task's `fit` finds under its checkpoint's name, before the engine has the run.

import { abortable, ignore } from '../base/async.js';
import { hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { hasEnded } from '../checkpoint/manifest.js';
import { guard } from '../checkpoint/store.js';
import { newestManifest } from '../model/checkpoints/newest.js';
import { SideFiles } from '../model/checkpoints/side-files.js';
import { StoreLocation } from '../model/checkpoints/store-location.js';
import type { Training } from '../model/fit-options.js';
import type { Session } from '../model/session.js';

export interface StoredWork {
  files: SideFiles;
  /** There is an unfinished run, which the call is to carry on. */
  isPending: boolean;
  resumesVersion1: boolean;
  everySeconds?: number;
  /** For the failure of a store, which must not fail the call. */
  warn(error: unknown): void;
}

/** Gives undefined without a checkpoint. A store that cannot be read is left for the engine to report. */
export async function findStoredWork(
  { engine, warnings }: Session,
  { checkpoint, replicas }: Training,
  signal: AbortSignal,
): Promise<StoredWork | undefined> {
  if (!checkpoint || replicas?.rank) return undefined;
  const { name, store, resume, everySeconds } = checkpoint;
  const found = await abortable(
    newestManifest(name, store).then((newest) => ({ newest }), ignore),
    signal,
  );
  if (!found) return undefined;
  const pending = resume !== false && found.newest && !hasEnded(found.newest) ? found.newest : undefined;
  const guarded = guard(new StoreLocation(store).open(), signal);
  return {
    files: new SideFiles(guarded, name, (content) => engine.call('checksum', [content])),
    isPending: pending !== undefined,
    resumesVersion1: pending !== undefined && !pending.starts,
    everySeconds,
    warn(error) {
      if (!hasCode(error, 'STORAGE')) throw error;
      warnings.warn(new WasmTrainError('STORAGE', `A reload would lose some work of "${name}": ${reasonOf(error)}.`));
    },
  };
}
