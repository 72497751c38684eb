// A download in parts. A private window refuses a large entry whole, and parts let a reload carry on.

import { joinBytes, sourceOf, type ByteSource } from '../base/bytes.js';
import { host } from '../host.js';
import type { Sink, Version } from './http.js';

export const PART_BYTES = 4 << 20;

/** What the cache knows of a file. */
export interface FileRecord {
  name: string;
  size: number;
  version?: Version;
  /** The keys of its parts. Each is the hash of its content, so revisions share what they have in common. */
  parts: string[];
}

interface Part {
  key: string;
  content: ByteSource;
}

/** An insecure page cannot hash. It has no cache either. */
export async function digest(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  if (!crypto.subtle) return String(bytes.length);
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export const keyOfPart = async (bytes: Uint8Array<ArrayBuffer>): Promise<string> => `${await digest(bytes)}.part`;

export class PartedFile implements Sink, ByteSource {
  size = 0;
  version?: Version;
  /** Awaited whenever a part is full. */
  onPart?: () => Promise<void>;
  #parts: Part[] = [];
  #keptParts = 0;
  #loose: Uint8Array[] = [];

  constructor(readonly name: string) {}

  /** Gives undefined if the cache has lost a part. */
  static async reopen(name: string, { size, version, parts }: FileRecord): Promise<PartedFile | undefined> {
    const file = new PartedFile(name);
    for (const key of parts) {
      const content = await host().downloads.get(key);
      if (content?.size !== Math.min(PART_BYTES, size - file.size)) return undefined;
      file.#parts.push({ key, content });
      file.size += content.size;
    }
    file.version = version;
    file.#keptParts = parts.length;
    return file;
  }

  /** Of the parts so far, or with `onlyFull` of those that a download could carry on from. */
  recordAs(name: string, onlyFull = false): FileRecord {
    const parts = this.#parts.filter(({ content }) => !onlyFull || content.size === PART_BYTES);
    const size = parts.reduce((sum, { content }) => sum + content.size, 0);
    return { name, size, version: this.version, parts: parts.map(({ key }) => key) };
  }

  restart(version?: Version): void {
    this.size = 0;
    this.version = version;
    this.#parts = [];
    this.#keptParts = 0;
    this.#loose = [];
  }

  async write(piece: Uint8Array<ArrayBuffer>): Promise<void> {
    for (let at = 0; at < piece.length;) {
      const taken = piece.subarray(at, at + PART_BYTES - (this.size % PART_BYTES));
      this.#loose.push(taken);
      this.size += taken.length;
      at += taken.length;
      if (this.size % PART_BYTES > 0) return;
      await this.endPart();
      await this.onPart?.();
    }
  }

  async endPart(): Promise<void> {
    const bytes = joinBytes(this.#loose.splice(0));
    if (bytes.length > 0) this.#parts.push({ key: await keyOfPart(bytes), content: this.#hold(bytes) });
  }

  /** Moves the parts that are in memory to the cache. */
  async keep(): Promise<void> {
    const { downloads } = host();
    for (const part of this.#parts.slice(this.#keptParts)) {
      const { key, content } = part;
      const isThere = (await downloads.get(key))?.size === content.size;
      if (!isThere) await downloads.put(key, await content.read(0, content.size));
      part.content = (await downloads.get(key)) ?? content;
      this.#keptParts++;
    }
  }

  /** Takes the parts back into memory, so that the cache may drop them. */
  async withdraw(): Promise<void> {
    for (const part of this.#parts.slice(0, this.#keptParts)) {
      part.content = this.#hold(await part.content.read(0, part.content.size));
    }
    this.#keptParts = 0;
  }

  async read(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(Math.max(0, Math.min(length, this.size - offset)));
    for (let done = 0; done < bytes.length;) {
      const { content } = this.#parts[Math.floor((offset + done) / PART_BYTES)];
      const start = (offset + done) % PART_BYTES;
      const count = Math.min(bytes.length - done, content.size - start);
      bytes.set(await content.read(start, count), done);
      done += count;
    }
    return bytes;
  }

  /** A browser keeps Blobs outside the page's heap. */
  #hold(bytes: Uint8Array<ArrayBuffer>): ByteSource {
    return sourceOf(new Blob([bytes]), this.name);
  }
}
