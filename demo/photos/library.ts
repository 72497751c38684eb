// The user's photos, which IndexedDB keeps from one visit to the next.

import { openDB, type DBSchema } from 'idb';
import type { Picture } from './picture.js';

/** Enough for every model on offer, and a hundredth of what a phone's photo takes. */
const SHORT_SIDE = 256;

/** Bytes and not Blobs, which Safari's private windows refuse to store. */
export interface StoredPhoto {
  label: string;
  name: string;
  /** A picture with transparent parts is a PNG instead. */
  jpeg: ArrayBuffer;
}

interface Schema extends DBSchema {
  photos: { key: number; value: StoredPhoto; indexes: { label: string } };
}

const database = openDB<Schema>('wasmtrain-demo-photos', 1, {
  upgrade: (created) => created.createObjectStore('photos', { autoIncrement: true }).createIndex('label', 'label'),
});

function isOpaque({ data }: ImageData): boolean {
  for (let alpha = 3; alpha < data.length; alpha += 4) if (data[alpha] < 255) return false;
  return true;
}

/** Rejects if the browser cannot decode the image. */
export async function shrink(image: Blob | ImageData): Promise<ArrayBuffer> {
  const bitmap = await createImageBitmap(image);
  const scale = Math.min(1, SHORT_SIDE / Math.min(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.round(bitmap.width * scale), Math.round(bitmap.height * scale));
  const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  context.imageSmoothingQuality = 'high';
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  // Any background would hide a drawing of its own colour.
  const type = isOpaque(context.getImageData(0, 0, canvas.width, canvas.height)) ? 'image/jpeg' : 'image/png';
  return (await canvas.convertToBlob({ type, quality: 0.92 })).arrayBuffer();
}

/** The bytes as text, which a Set compares by value. */
export function contentOf({ jpeg }: StoredPhoto): string {
  return new TextDecoder('latin1').decode(jpeg);
}

/** The same for a photo that is chosen again, under whatever file name. */
export function identityOf(photo: StoredPhoto): string {
  return JSON.stringify(photo.label) + contentOf(photo);
}

/** In the order in which they were added, without the copies that version 1, or two windows at once, could store. */
export async function loadPhotos(): Promise<StoredPhoto[]> {
  const photos = await (await database).getAll('photos');
  return [...new Map(photos.map((photo) => [identityOf(photo), photo])).values()];
}

export function pictureOf({ label, name, jpeg }: StoredPhoto): Picture {
  return { label, name, input: new Blob([jpeg]) };
}

export async function addPhoto(photo: StoredPhoto): Promise<void> {
  await (await database).add('photos', photo);
}

export async function removeLabel(label: string): Promise<void> {
  const { store, done } = (await database).transaction('photos', 'readwrite');
  const keys = await store.index('label').getAllKeys(label);
  await Promise.all([...keys.map((key) => store.delete(key)), done]);
}
