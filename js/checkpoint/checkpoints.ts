import { throwIfAborted } from '../base/async.js';
import { decodeText, sourceOf } from '../base/bytes.js';
import { describe, hasCode, invalid, WasmTrainError } from '../base/errors.js';
import { readOptions, signal } from '../base/options.js';
import { ENGINE_FILE_RULES } from '../client/builds.js';
import { Connection } from '../client/connection.js';
import type { EngineFiles } from '../host.js';
import { packArchive, unpackArchive } from './archive.js';
import { decodeManifest, folderOf, runName, type Hasher, type Manifest } from './manifest.js';
import { Place, storeOption, type StoreOption } from './place.js';
import { MANIFEST_SUFFIX, Shelf } from './shelf.js';
import { guard } from './store.js';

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

const TRANSFER_RULES = { store: storeOption, signal, ...ENGINE_FILE_RULES };
const EXPORT_ATTEMPTS = 5;

/** These hold a lock only briefly, so a `fit` that comes meanwhile waits. */
const briefOwner = () => ({ isEnding: () => true });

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
async function packNewest(shelf: Shelf, ids: string[], hash: Hasher): Promise<Uint8Array<ArrayBuffer> | undefined> {
  for (const manifest of await shelf.manifests(ids)) {
    try {
      return await packArchive(manifest, await shelf.read(manifest), hash);
    } catch (error) {
      if (!hasCode(error, 'BAD_FILE')) throw error;
    }
  }
  return undefined;
}

/** The newest manifest of each run that has keys with `prefix`. Checksums are not checked. */
async function newestManifests(option: StoreOption | undefined, prefix: string): Promise<Map<string, Manifest>> {
  const store = guard(new Place(option).open());
  const newest = new Map<string, Manifest>();
  for (const key of await store.list(prefix)) {
    const bytes = key.endsWith(MANIFEST_SUFFIX) && (await store.get(key));
    // One run that cannot be read must not hide the others.
    const manifest = bytes && (await decodeManifest(decodeText(bytes)).catch(() => undefined));
    if (manifest && manifest.sequence > (newest.get(manifest.name)?.sequence ?? -1))
      newest.set(manifest.name, manifest);
  }
  return newest;
}

/** @internal */
export async function newestManifest(name: string, store: StoreOption | undefined): Promise<Manifest | undefined> {
  return (await newestManifests(store, `${folderOf(name)}/`)).get(name);
}

/** The runs in a store. */
export const checkpoints = {
  /** The newest checkpoint of each run, the latest first. */
  async list(options?: StoreOptions): Promise<CheckpointInfo[]> {
    const newest = await newestManifests(readOptions(options, { store: storeOption }, 'checkpoints.list').store, '');
    return [...newest.values()].map(infoOf).sort((a, b) => b.savedAt - a.savedAt);
  },

  /** Deletes a run, if there is one of that name. */
  async delete(name: string, options?: StoreOptions): Promise<void> {
    const place = new Place(readOptions(options, { store: storeOption }, 'checkpoints.delete').store);
    const shelf = new Shelf(place.open(), runName(name, 'The name'), () => Promise.resolve(''));
    await place.withLock(name, briefOwner(), () => shelf.removeAllBut([]));
  },

  /** The newest whole checkpoint of a run, as one file. */
  async export(name: string, options?: TransferOptions): Promise<Uint8Array<ArrayBuffer>> {
    const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.export');
    const store = new Place(settings.store).open();
    runName(name, 'The name');
    return withHasher(settings, async (hash) => {
      const shelf = new Shelf(store, name, hash);
      // A run that is still training may prune a checkpoint while it is being read.
      for (let attempt = 0; attempt < EXPORT_ATTEMPTS; attempt++) {
        const ids = await shelf.ids();
        if (ids.length === 0) throw new WasmTrainError('NOT_FOUND', `There is no checkpoint "${name}" in this store.`);
        const bytes = await packNewest(shelf, ids, hash);
        if (bytes) return bytes;
      }
      throw new WasmTrainError('BAD_FILE', `Every checkpoint of "${name}" is damaged.`);
    });
  },

  /** Stores an exported run under its name. It replaces the same run or a finished one, but no other. */
  async import(file: Uint8Array | ArrayBuffer | Blob, options?: TransferOptions): Promise<CheckpointInfo> {
    const settings = readOptions(options, TRANSFER_RULES, 'checkpoints.import');
    const place = new Place(settings.store);
    const source = sourceOf(file, 'The checkpoint file');
    if (!source) throw invalid(`checkpoints.import takes bytes or a Blob, but was given ${describe(file)}.`);
    return withHasher(settings, async (hash) => {
      const { manifest, chunks } = await unpackArchive(source, hash);
      const shelf = new Shelf(place.open(), manifest.name, hash);
      await place.withLock(manifest.name, briefOwner(), async () => {
        const [present] = await shelf.manifests(await shelf.ids());
        if (present && !present.finished && present.run !== manifest.run) {
          const message = `This store has another, unfinished run called "${manifest.name}". Delete that one first.`;
          throw new WasmTrainError('ALREADY_EXISTS', message);
        }
        throwIfAborted(settings.signal);
        const { id, sequence } = await shelf.nextPlace(manifest.step);
        await shelf.add({ ...manifest, id, sequence }, chunks);
        await shelf.removeAllBut([id]);
      });
      return infoOf(manifest);
    });
  },
};
