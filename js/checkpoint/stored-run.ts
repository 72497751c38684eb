import { ignore, throwIfAborted } from '../base/async.js';
import { decodeText, encodeText } from '../base/bytes.js';
import { hasCode, WasmTrainError } from '../base/errors.js';
import { idInKey, idOf, isManifestKey, keyOf, manifestKeyOf, prefixOf } from './keys.js';
import { decodeManifest, encodeManifest, type ChunkEntry, type Hasher, type Manifest } from './manifest.js';
import { worthKeeping } from './retention.js';
import type { CheckpointStore } from './store.js';

export interface Chunk {
  suffix: string;
  checksum: string;
  bytes: Uint8Array;
}

/** The checkpoints of one name in a store. Whoever changes them holds the name's lock. */
export class StoredRun {
  readonly #store: CheckpointStore;
  readonly #name: string;
  readonly #hash: Hasher;
  readonly #damaged = new Set<string>();

  /** Takes a store from `guard`. */
  constructor(store: CheckpointStore, name: string, hash: Hasher) {
    this.#store = store;
    this.#name = name;
    this.#hash = hash;
  }

  /** The ids that have a manifest. */
  async ids(): Promise<string[]> {
    const keys = await this.#keysById();
    return [...keys.keys()].filter((id) => keys.get(id)?.includes(manifestKeyOf(this.#name, id)));
  }

  /** The manifests that are whole, newest first. */
  async manifests(ids: string[], onDamage: (id: string, error: WasmTrainError) => void = ignore): Promise<Manifest[]> {
    const manifests: Manifest[] = [];
    for (const id of ids) {
      const bytes = await this.#store.get(manifestKeyOf(this.#name, id));
      try {
        if (bytes) manifests.push({ ...(await decodeManifest(decodeText(bytes), this.#hash)), id, name: this.#name });
      } catch (error) {
        if (!hasCode(error, 'BAD_FILE')) throw error;
        onDamage(id, error);
      }
    }
    return manifests.sort((a, b) => b.sequence - a.sequence);
  }

  /** Throws `BAD_FILE` unless every chunk is there and whole. */
  async read(manifest: Manifest, signal?: AbortSignal): Promise<Chunk[]> {
    const chunks: Chunk[] = [];
    for (const entry of manifest.chunks) {
      throwIfAborted(signal);
      const key = keyOf(this.#name, manifest.id, entry.suffix);
      chunks.push(await verify(entry, await this.#store.get(key), key, this.#hash));
    }
    return chunks;
  }

  /** Keeps a checkpoint from counting among those that `prune` keeps. */
  markDamaged(id: string): void {
    this.#damaged.add(id);
  }

  /** Names the next checkpoint. Its id is its step, unless that is taken. */
  async nextId(step: number): Promise<{ id: string; sequence: number }> {
    const taken = await this.#keysById();
    const [newest] = await this.#replaceableManifests();
    let number = step;
    while (taken.has(idOf(number))) number++;
    const id = idOf(number);
    this.#damaged.delete(id);
    return { id, sequence: (newest?.sequence ?? 0) + 1 };
  }

  /** Stores the chunks one at a time, and the manifest last. */
  async add(facts: Omit<Manifest, 'name' | 'chunks'>, chunks: Iterable<Chunk>): Promise<void> {
    try {
      await this.#commit({ ...facts, name: this.#name, chunks: await this.#putAll(facts.id, chunks) });
    } catch (error) {
      // On a full disk, half a checkpoint would be in the way of the next attempt.
      await this.removeLeftovers().catch(ignore);
      throw error;
    }
  }

  /** Adds the chunks that a checkpoint of `run` lacks. One write of its manifest makes them part of it. */
  async extend(id: string, run: string, chunks: Iterable<Chunk>): Promise<void> {
    const [manifest] = await this.manifests([id]);
    if (manifest?.run !== run) throw new WasmTrainError('NOT_FOUND', 'that checkpoint is no longer in the store');
    const missing = [...chunks].filter((chunk) => !manifest.chunks.some(({ suffix }) => suffix === chunk.suffix));
    if (missing.length === 0) return;
    await this.#commit({ ...manifest, chunks: [...manifest.chunks, ...(await this.#putAll(id, missing))] });
  }

  /** Deletes the chunks of saves that never got their manifest. */
  async removeLeftovers(): Promise<void> {
    await this.removeAllBut(await this.ids());
  }

  /** Deletes all but the newest `keep` checkpoints of `run`, and those of other runs that it does not replace. */
  async prune(run: string, keep: number): Promise<void> {
    const whole = (await this.#replaceableManifests()).filter(({ id }) => !this.#damaged.has(id));
    const kept = worthKeeping(whole, run, keep);
    // A store that cannot give back what it just took must not cost the older checkpoints too.
    if (kept.length > 0) await this.removeAllBut(kept.map(({ id }) => id));
  }

  async removeAllBut(kept: string[]): Promise<void> {
    for (const [id, keys] of await this.#keysById()) {
      if (kept.includes(id)) continue;
      // The manifest goes first, so that a crash leaves leftovers and not a damaged checkpoint.
      keys.sort((a, b) => Number(isManifestKey(b)) - Number(isManifestKey(a)));
      for (const key of keys) await this.#store.delete(key);
    }
  }

  /** Leaves out manifests of a newer format, which a writer meets only when it was told to start again. */
  async #replaceableManifests(): Promise<Manifest[]> {
    const manifests: Manifest[] = [];
    for (const id of await this.ids()) {
      try {
        manifests.push(...(await this.manifests([id])));
      } catch (error) {
        if (!hasCode(error, 'UNSUPPORTED')) throw error;
      }
    }
    return manifests.sort((a, b) => b.sequence - a.sequence);
  }

  async #keysById(): Promise<Map<string, string[]>> {
    const keys = new Map<string, string[]>();
    for (const key of await this.#store.list(prefixOf(this.#name))) {
      const id = idInKey(this.#name, key);
      if (id) keys.set(id, [...(keys.get(id) ?? []), key]);
    }
    return keys;
  }

  async #putAll(id: string, chunks: Iterable<Chunk>): Promise<ChunkEntry[]> {
    const entries: ChunkEntry[] = [];
    for (const { suffix, checksum, bytes } of chunks) {
      entries.push({ suffix, size: bytes.length, checksum });
      await this.#store.put(keyOf(this.#name, id, suffix), bytes);
    }
    return entries;
  }

  async #commit(manifest: Manifest): Promise<void> {
    const json = await encodeManifest(manifest, this.#hash);
    await this.#store.put(manifestKeyOf(this.#name, manifest.id), encodeText(json));
  }
}

/** Throws `BAD_FILE` unless `bytes` are what the manifest's entry says. */
export async function verify(
  entry: ChunkEntry,
  bytes: Uint8Array | undefined,
  key: string,
  hash: Hasher,
): Promise<Chunk> {
  if (!bytes) throw new WasmTrainError('BAD_FILE', `"${key}" is missing.`);
  if (bytes.length !== entry.size || (await hash(bytes)) !== entry.checksum) {
    throw new WasmTrainError('BAD_FILE', `"${key}" does not match its checksum.`);
  }
  return { suffix: entry.suffix, checksum: entry.checksum, bytes };
}
