// Checkpoints in IndexedDB: one object store of ArrayBuffers, by key. docs/formats.md describes it.

import { openDB, type IDBPDatabase } from 'idb';
import { bytesOf } from '../js/base/bytes.js';
import type { CheckpointStore } from '../js/checkpoint/store.js';

const DATABASE = 'wasmtrain';
const VERSION = 1;
const FILES = 'checkpoints';

let connection: Promise<IDBPDatabase> | undefined;

async function connect(): Promise<IDBPDatabase> {
  if (typeof indexedDB === 'undefined' || !indexedDB) throw new Error('this browser has no IndexedDB');
  const opened: Promise<IDBPDatabase> = openDB(DATABASE, VERSION, {
    upgrade: (database) => void database.createObjectStore(FILES),
    // Another tab wants to upgrade or delete the database, and must not wait for this one.
    blocking() {
      connection = undefined;
      void opened.then((database) => database.close());
    },
    terminated: () => (connection = undefined),
  });
  return opened;
}

function database(): Promise<IDBPDatabase> {
  if (!connection) (connection = connect()).catch(() => (connection = undefined));
  return connection;
}

/** One small transaction for each change: a large one blocks the worker, and leaks its space if it is killed. */
async function write(
  change: (files: { put(value: unknown, key: string): unknown; delete(key: string): unknown }) => unknown,
) {
  const transaction = (await database()).transaction(FILES, 'readwrite', { durability: 'strict' });
  // A full disk shows only on the transaction, after the request has succeeded.
  await Promise.all([transaction.done, change(transaction.store)]);
}

export const indexedDbStore: CheckpointStore = {
  async get(key) {
    try {
      return bytesOf((await (await database()).get(FILES, key)) as unknown);
    } catch (error) {
      // Chromium keeps a large value in a file of its own, and says this when that file is gone.
      if ((error as DOMException).name === 'NotReadableError') return undefined;
      throw error;
    }
  },

  put(key, bytes) {
    // Storing a view would store all of its buffer.
    const { buffer } = bytes.byteLength === bytes.buffer.byteLength ? bytes : bytes.slice();
    return write((files) => files.put(buffer, key));
  },

  delete: (key) => write((files) => files.delete(key)),

  async list(prefix) {
    return (await (await database()).getAllKeys(FILES, IDBKeyRange.bound(prefix, `${prefix}\uffff`))) as string[];
  },
};
