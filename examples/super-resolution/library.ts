// The patches of the user's photos. They live in IndexedDB, because a run resumes after a reload only on the same data.

import { openDB, type DBSchema } from 'idb';
import type { Patch } from './patches.js';

interface Schema extends DBSchema {
  photos: { key: number; value: Patch[] };
}

const database = openDB<Schema>('wasmtrain-super-resolution', 1, {
  upgrade: (created) => created.createObjectStore('photos', { autoIncrement: true }),
});

/** In the order in which they were added. */
export const loadPhotos = async (): Promise<Patch[][]> => (await database).getAll('photos');

export const addPhoto = async (patches: Patch[]): Promise<number> => (await database).add('photos', patches);

export const removePhotos = async (): Promise<void> => (await database).clear('photos');
