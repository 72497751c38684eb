// The cache's records. Each lists files that a server had at one and the same time. docs/formats.md describes them.

import { decodeText, encodeText } from '../base/bytes.js';
import { host } from '../host.js';
import { digest, type FileRecord } from './parted-file.js';

/** The revision of the record that lists the parts of a download under way. */
export const UNFINISHED = 'unfinished';

export interface Snapshot {
  /** A hub id, or the address of a folder. */
  source: string;
  /** The absolute address of either. */
  root: string;
  /** The hub's commit, or else a hash of the files. */
  revision: string;
  commit?: string;
  files: FileRecord[];
  /** The files that were asked for, and that the server lacked. */
  absent: string[];
  /** The branches and tags that have led here, with when each began to. */
  refs: [name: string, since: number][];
}

async function keyOf({ root, revision }: Snapshot): Promise<string> {
  return `${await digest(encodeText(`${root} ${revision}`))}.json`;
}

async function readSnapshot(key: string): Promise<Snapshot[]> {
  try {
    const file = await host().downloads.get(key);
    const snapshot = file && (JSON.parse(decodeText(await file.read(0, file.size))) as Snapshot);
    return snapshot && [snapshot.files, snapshot.absent, snapshot.refs].every(Array.isArray) ? [snapshot] : [];
  } catch {
    return []; // a damaged record only costs a download
  }
}

export async function allSnapshots(): Promise<Snapshot[]> {
  const keys = (await host().downloads.keys()).filter((key) => /^\w+\.json$/.test(key));
  return (await Promise.all(keys.map(readSnapshot))).flat();
}

export async function writeSnapshot(snapshot: Snapshot): Promise<void> {
  await host().downloads.put(await keyOf(snapshot), encodeText(JSON.stringify(snapshot)));
}

export const partsOf = (files: FileRecord[]): string[] => files.flatMap(({ parts }) => parts);

/** Deletes the records, and then those of their parts and of `others` that no record lists. */
export async function deleteSnapshots(snapshots: Snapshot[], others: Iterable<string> = []): Promise<void> {
  const { downloads } = host();
  for (const snapshot of snapshots) await downloads.delete(await keyOf(snapshot));
  const listed = new Set((await allSnapshots()).flatMap(({ files }) => partsOf(files)));
  for (const key of new Set([...snapshots.flatMap(({ files }) => partsOf(files)), ...others])) {
    if (!listed.has(key)) await downloads.delete(key);
  }
}

/** When `ref` came to lead to a snapshot, or 0. */
export function sinceOf({ refs }: Snapshot, ref: string): number {
  return new Map(refs).get(ref) ?? 0;
}

export function isSameFile(a: FileRecord, b: FileRecord): boolean {
  return a.name === b.name && a.parts.join() === b.parts.join();
}

/** Whether `whole` says all that `part` does. */
export function includes(whole: Pick<Snapshot, 'files' | 'absent'>, part: typeof whole): boolean {
  return (
    part.files.every((file) => whole.files.some((other) => isSameFile(file, other))) &&
    part.absent.every((name) => whole.absent.includes(name))
  );
}
