// The user's photos, which IndexedDB keeps from one visit to the next.

import { openDB, type DBSchema } from 'idb';
import type { Picture } from './picture.js';

/** Enough for every model on offer, and a hundredth of what a phone's photo takes. */
const SHORT_SIDE = 256;

/** Bytes and not Blobs, which Safari's private windows refuse to store. */
export interface StoredPhoto {
  label: string;
  name: string;
  jpeg: ArrayBuffer;
}

interface Schema extends DBSchema {
  photos: { key: number; value: StoredPhoto; indexes: { label: string } };
}

const database = openDB<Schema>('wasmtrain-demo-photos', 1, {
  upgrade: (created) => created.createObjectStore('photos', { autoIncrement: true }).createIndex('label', 'label'),
});

/** Rejects if the browser cannot decode the image. */
export async function shrink(image: Blob | ImageData): Promise<ArrayBuffer> {
  const bitmap = await createImageBitmap(image);
  const scale = Math.min(1, SHORT_SIDE / Math.min(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.round(bitmap.width * scale), Math.round(bitmap.height * scale));
  const context = canvas.getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.fillStyle = 'white';
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = 'high';
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return (await canvas.convertToBlob({ type: 'image/jpeg', quality: 0.92 })).arrayBuffer();
}

/** In the order in which they were added. */
export async function loadPhotos(): Promise<StoredPhoto[]> {
  return (await database).getAll('photos');
}

export function pictureOf({ label, name, jpeg }: StoredPhoto): Picture {
  return { label, name, input: new Blob([jpeg], { type: 'image/jpeg' }) };
}

export async function addPhoto(photo: StoredPhoto): Promise<void> {
  await (await database).add('photos', photo);
}

export async function removeLabel(label: string): Promise<void> {
  const { store, done } = (await database).transaction('photos', 'readwrite');
  const keys = await store.index('label').getAllKeys(label);
  await Promise.all([...keys.map((key) => store.delete(key)), done]);
}
