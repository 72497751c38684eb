// The work behind `checkpoints`. Training does without it, so a page downloads it at its first use.

import { throwIfAborted } from '../../base/async.js';
import type { ByteSource } from '../../base/bytes.js';
import { hasCode, WasmTrainError } from '../../base/errors.js';
import type { Hasher, Manifest } from '../../checkpoint/manifest.js';
import { StoredRun } from '../../checkpoint/stored-run.js';
import { Connection } from '../connection.js';
import { packArchive, unpackArchive } from './archive.js';
import { newestManifests } from './newest.js';
import { briefOwner, StoreLocation, type StoreOption } from './store-location.js';
import type { CheckpointInfo, TransferOptions } from './types.js';

const EXPORT_ATTEMPTS = 5;

function infoOf({ name, step, totalSteps, finished, savedAt }: Manifest): CheckpointInfo {
  return { name, step, totalSteps, finished, savedAt };
}

/** Checksums are the core's work, so this borrows an engine. */
async function withHasher<T>(options: TransferOptions, work: (hash: Hasher) => Promise<T>): Promise<T> {
  const engine = await Connection.open({ ...options, threads: 1, seed: 0 });
  try {
    return await work((content) => engine.call('checksum', [content], { signal: options.signal }));
  } finally {
    await engine.close();
  }
}

/** Gives undefined if no checkpoint of the run is whole. */
async function packNewest(
  stored: StoredRun,
  ids: string[],
  hash: Hasher,
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  for (const manifest of await stored.manifests(ids)) {
    try {
      return await packArchive(manifest, await stored.read(manifest), hash);
    } catch (error) {
      if (!hasCode(error, 'BAD_FILE')) throw error;
    }
  }
  return undefined;
}

export async function listRuns(store: StoreOption | undefined): Promise<CheckpointInfo[]> {
  const newest = await newestManifests(store, '');
  return [...newest.values()].map(infoOf).sort((a, b) => b.savedAt - a.savedAt);
}

/** The caller holds the run's lock. */
export function deleteRun(name: string, location: StoreLocation): Promise<void> {
  return new StoredRun(location.open(), name, () => Promise.resolve('')).removeAllBut([]);
}

export function exportRun(name: string, settings: TransferOptions): Promise<Uint8Array<ArrayBuffer>> {
  const store = new StoreLocation(settings.store).open();
  return withHasher(settings, async (hash) => {
    const stored = new StoredRun(store, name, hash);
    // A run that is still training may prune a checkpoint while it is being read.
    for (let attempt = 0; attempt < EXPORT_ATTEMPTS; attempt++) {
      const ids = await stored.ids();
      if (ids.length === 0) throw new WasmTrainError('NOT_FOUND', `There is no checkpoint "${name}" in this store.`);
      const bytes = await packNewest(stored, ids, hash);
      if (bytes) return bytes;
    }
    throw new WasmTrainError('BAD_FILE', `Every checkpoint of "${name}" is damaged.`);
  });
}

export function importRun(source: ByteSource, settings: TransferOptions): Promise<CheckpointInfo> {
  const location = new StoreLocation(settings.store);
  return withHasher(settings, async (hash) => {
    const { manifest, chunks } = await unpackArchive(source, hash);
    const stored = new StoredRun(location.open(), manifest.name, hash);
    await location.withLock(manifest.name, briefOwner(), async () => {
      const [present] = await stored.manifests(await stored.ids());
      if (present && !present.finished && present.run !== manifest.run) {
        const message = `This store has another, unfinished run called "${manifest.name}". Delete that one first.`;
        throw new WasmTrainError('ALREADY_EXISTS', message);
      }
      throwIfAborted(settings.signal);
      const { id, sequence } = await stored.nextId(manifest.step);
      await stored.add({ ...manifest, id, sequence }, chunks);
      await stored.removeAllBut([id]);
    });
    return infoOf(manifest);
  });
}
