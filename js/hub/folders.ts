// The folders that need no network.

import type { ByteSource } from '../base/bytes.js';
import { WasmTrainError } from '../base/errors.js';
import type { Transfer } from '../base/progress.js';
import { host } from '../host.js';
import { PartedFile } from './parted-file.js';
import { addressOf, type Place } from './place.js';
import type { Snapshot } from './snapshots.js';

/** The files of one revision. */
export interface Folder {
  /** Its name in the cache. */
  readonly revision?: string;
  readonly commit?: string;
  /** Gives undefined only for a file that is known to be absent. */
  open(name: string, onProgress?: Transfer['onProgress']): Promise<ByteSource | undefined>;
}

export function diskFolder(place: Place): Folder {
  if (place.held) return { open: () => Promise.resolve(place.held) };
  const orAbsent = (error: unknown): undefined => {
    if ((error as { cause?: { code?: string } }).cause?.code === 'ENOENT') return undefined;
    throw error;
  };
  return { open: (name) => host().openLocal(addressOf(place, name)).catch(orAbsent) };
}

export function keptFolder(place: Place, { revision, commit, files, absent }: Snapshot): Folder {
  async function open(name: string): Promise<ByteSource | undefined> {
    if (absent.includes(name)) return undefined;
    const record = files.find((file) => file.name === name);
    const file = record && (await PartedFile.reopen(addressOf(place, name), record));
    if (file) return file;
    throw new WasmTrainError('NOT_FOUND', `The cache lacks ${name} of "${place.source}" at ${revision}.`);
  }
  return { revision, commit, open };
}
