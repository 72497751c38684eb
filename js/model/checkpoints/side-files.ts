// Files that a task keeps beside the checkpoints of a name, and that go when those are deleted.

import { prefixOf } from '../../checkpoint/keys.js';
import type { Hasher } from '../../checkpoint/manifest.js';
import type { CheckpointStore } from '../../checkpoint/store.js';

const FOLDER = 'wt-side/';

/** The most that a store is asked to take at once. */
export const LARGEST_SIDE_FILE = 4 << 20;

/** Gives undefined for any other key. */
export function parseSideKey(key: string): { name: string; savedAt: number; checksum: string } | undefined {
  const [, folder, savedAt, checksum] = /^([^/]+)\/wt-side\/[\w-]+-(\d+)-([\da-f]{16})$/.exec(key) ?? [];
  return folder ? { name: decodeURIComponent(folder), savedAt: Number(savedAt), checksum } : undefined;
}

/** A key is `<run>/wt-side/<title>-<time>-<checksum>`. Whoever changes the files holds the run's lock. */
export class SideFiles {
  readonly #store: CheckpointStore;
  readonly #prefix: string;
  readonly #hash: Hasher;

  constructor(store: CheckpointStore, name: string, hash: Hasher) {
    this.#store = store;
    this.#prefix = prefixOf(name) + FOLDER;
    this.#hash = hash;
  }

  /** Those whose titles start with `start`, by title. */
  async keys(start = ''): Promise<string[]> {
    return (await this.#store.list(this.#prefix + start)).sort();
  }

  /** Gives undefined for a file that is missing or damaged. */
  async read(key: string): Promise<Uint8Array | undefined> {
    const bytes = await this.#store.get(key);
    return bytes && (await this.#hash(bytes)) === parseSideKey(key)?.checksum ? bytes : undefined;
  }

  /** Gives the key. */
  async write(title: string, bytes: Uint8Array): Promise<string> {
    const key = `${this.#prefix}${title}-${Date.now()}-${await this.#hash(bytes)}`;
    await this.#store.put(key, bytes);
    return key;
  }

  async remove(start: string, kept = new Set<string>()): Promise<void> {
    for (const key of await this.keys(start)) if (!kept.has(key)) await this.#store.delete(key);
  }
}
