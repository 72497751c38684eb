// What 0.1.0 left in the cache: whole files under their addresses, and an empty one for each that the hub lacked.

import type { ByteSource } from '../base/bytes.js';
import { host } from '../host.js';
import type { Folder } from './folders.js';
import { keyOfPart, PART_BYTES, type FileRecord } from './parted-file.js';
import { addressOf, type Place } from './place.js';
import { writeSnapshot, type Snapshot } from './snapshots.js';

export const OLD_REVISION = 'wasmtrain-0.1.0';

const WEIGHTS = ['model.safetensors', 'model.safetensors.index.json', 'adapter_model.safetensors'];

/** 0.1.0 asked for the weights last. So where they are, a file that is not there is one that it did without. */
export async function oldFolder(place: Place): Promise<Folder | undefined> {
  const ref = place.revision === OLD_REVISION ? 'main' : place.revision;
  async function open(name: string): Promise<ByteSource | undefined> {
    const file = await host().downloads.get(addressOf(place, name, ref));
    return file?.size ? file : undefined;
  }
  for (const name of WEIGHTS) if (await open(name)) return { revision: OLD_REVISION, open };
  return undefined;
}

async function hasContent(file: ByteSource, { size, parts }: FileRecord): Promise<boolean> {
  if (file.size !== size) return false;
  for (const [index, key] of parts.entries()) {
    const offset = index * PART_BYTES;
    if ((await keyOfPart(await file.read(offset, Math.min(PART_BYTES, size - offset)))) !== key) return false;
  }
  return true;
}

/** Lets `snapshot` take the old copy's place if it holds the same. One that differs may be what a run or a saved task needs. */
export async function dropOldCopy(place: Place, old: Folder, snapshot: Snapshot): Promise<void> {
  const { files, absent, refs } = snapshot;
  if (!files.some(({ name }) => name === place.mark)) return;
  for (const record of files) {
    const file = await old.open(record.name);
    if (file ? !(await hasContent(file, record)) : WEIGHTS.includes(record.name)) return;
  }
  await writeSnapshot({ ...snapshot, refs: [...refs, [OLD_REVISION, Date.now()]] });
  for (const name of [...files.map((file) => file.name), ...absent])
    await host().downloads.delete(addressOf(place, name));
}

/** The addresses of each model's files. Only a browser can list them. */
export async function oldDownloads(): Promise<{ source: string; keys: string[] }[]> {
  const addresses = (await host().downloads.keys()).filter((key) => key.includes('/'));
  const folders = addresses.flatMap((address) => /^.*\/(?=[^/]+\.safetensors$)/.exec(address)?.[0] ?? []);
  return [...new Set(folders)].map((folder) => ({
    source: /([^/:]+\/)?[^/]+(?=\/resolve\/[^/]+\/$)/.exec(new URL(folder).pathname)?.[0] ?? folder.slice(0, -1),
    keys: addresses.filter((address) => address.startsWith(folder)),
  }));
}
