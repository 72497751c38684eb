// The work behind `checkpoints`. Training does without it, so a page downloads it at its first use.

import { throwIfAborted } from '../../base/async.js';
import { sourceOf } from '../../base/bytes.js';
import { describe, hasCode, invalid, WasmTrainError } from '../../base/errors.js';
import { readOptions, signal } from '../../base/options.js';
import { runName } from '../../checkpoint/keys.js';
import { hasEnded, type Hasher, type Manifest } from '../../checkpoint/manifest.js';
import { guard } from '../../checkpoint/store.js';
import { StoredRun } from '../../checkpoint/stored-run.js';
import { ENGINE_FILE_RULES } from '../builds.js';
import { Connection } from '../connection.js';
import { packArchive, unpackArchive } from './archive.js';
import { newestManifests } from './newest.js';
import { parseSideKey, SideFiles } from './side-files.js';
import { briefOwner, StoreLocation, storeOption } from './store-location.js';
import type { CheckpointInfo, TransferOptions } from './types.js';

export { newestManifest } from './newest.js';

const EXPORT_ATTEMPTS = 5;
const TRANSFER_RULES = { store: storeOption, signal, ...ENGINE_FILE_RULES };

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

async function isWhole(stored: StoredRun, manifest: Manifest): Promise<boolean> {
  try {
    await stored.read(manifest);
    return true;
  } catch (error) {
    if (!hasCode(error, 'BAD_FILE')) throw error;
    stored.markDamaged(manifest.id);
    return false;
  }
}

export async function listRuns(options: unknown): Promise<CheckpointInfo[]> {
  const { store } = readOptions(options, { store: storeOption }, 'checkpoints.list');
  const runs = new Map<string, CheckpointInfo>();
  // A run that was cut while it computed features has only those.
  for (const key of await guard(new StoreLocation(store).open()).list('')) {
    const { name, savedAt = 0 } = parseSideKey(key) ?? {};
    if (name && savedAt > (runs.get(name)?.savedAt ?? 0))
      runs.set(name, { name, step: 0, totalSteps: 0, finished: false, savedAt });
  }
  for (const [name, manifest] of await newestManifests(store, '')) runs.set(name, infoOf(manifest));
  return [...runs.values()].sort((a, b) => b.savedAt - a.savedAt);
}

/** The caller holds the run's lock. */
export async function deleteRun(name: string, location: StoreLocation): Promise<void> {
  const store = guard(location.open());
  const noHash = (): Promise<string> => Promise.resolve('');
  await new StoredRun(store, name, noHash).removeAllBut([]);
  await new SideFiles(store, name, noHash).remove('');
}

export function exportRun(name: string, options: unknown): Promise<Uint8Array<ArrayBuffer>> {
  const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.export');
  runName(name, 'The name');
  const store = guard(new StoreLocation(settings.store).open(), settings.signal);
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

export function importRun(file: unknown, options: unknown): Promise<CheckpointInfo> {
  const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.import');
  const source = sourceOf(file, 'The checkpoint file');
  if (!source) throw invalid(`checkpoints.import takes bytes or a Blob, but was given ${describe(file)}.`);
  const location = new StoreLocation(settings.store);
  return withHasher(settings, async (hash) => {
    const { manifest, chunks } = await unpackArchive(source, hash);
    const stored = new StoredRun(guard(location.open(), settings.signal), manifest.name, hash);
    return location.withLock(manifest.name, briefOwner(), async () => {
      const manifests = await stored.manifests(await stored.ids());
      const [present] = manifests;
      if (present && !hasEnded(present) && present.run !== manifest.run) {
        const message = `This store has another, unfinished run called "${manifest.name}". Delete that one first.`;
        throw new WasmTrainError('ALREADY_EXISTS', message);
      }
      throwIfAborted(settings.signal);
      const further = manifests.find(
        ({ run, finished, step }) => run === manifest.run && finished && step >= manifest.step,
      );
      if (further && (await isWhole(stored, further))) return infoOf(further);
      const { id, sequence } = await stored.nextId(manifest.step);
      await stored.add({ ...manifest, id, sequence }, chunks);
      await stored.prune(manifest.run, 1);
      return infoOf(manifest);
    });
  });
}
