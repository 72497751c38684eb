import { mkdir, open, readdir, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ignore } from '../base/async.js';
import type { CheckpointStore } from '../checkpoint/store.js';

/** A run's folder, a checkpoint's folder, and a part. */
const DEEPEST_KEY = 3;

function orIfMissing<T>(fallback: T): (error: NodeJS.ErrnoException) => T {
  return (error) => {
    if (error.code === 'ENOENT') return fallback;
    throw error;
  };
}

/** Makes a folder's list of files outlive a crash. Windows cannot, and does not need to. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(path).catch(ignore);
  await folder?.sync().catch(ignore);
  await folder?.close();
}

/** Keeps each key as a file. */
export class FolderStore implements CheckpointStore {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return readFile(join(this.#root, key)).catch(orIfMissing(undefined));
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.#root, key);
    const created = await mkdir(dirname(path), { recursive: true });
    // A draft that a crash leaves behind is listed under its checkpoint's id, and is cleared with it.
    const draft = await open(`${path}~`, 'w');
    try {
      await draft.writeFile(bytes);
      await draft.sync();
    } finally {
      await draft.close();
    }
    await rename(`${path}~`, path);
    await syncFolder(dirname(path));
    if (created) await syncFolder(dirname(created));
  }

  async delete(key: string): Promise<void> {
    await rm(join(this.#root, key), { force: true });
    // Only empty folders can be removed this way.
    for (let folder = dirname(key); folder !== '.'; folder = dirname(folder)) {
      await rmdir(join(this.#root, folder)).catch(ignore);
    }
  }

  async list(prefix: string): Promise<string[]> {
    const keys = await this.#keysIn(prefix.slice(0, prefix.lastIndexOf('/') + 1));
    return keys.filter((key) => key.startsWith(prefix));
  }

  async #keysIn(folder: string): Promise<string[]> {
    const keys: string[] = [];
    for (const entry of await readdir(join(this.#root, folder), { withFileTypes: true }).catch(orIfMissing([]))) {
      const key = folder + entry.name;
      if (!entry.isDirectory()) keys.push(key);
      else if (key.split('/').length < DEEPEST_KEY) keys.push(...(await this.#keysIn(`${key}/`)));
    }
    return keys;
  }
}
