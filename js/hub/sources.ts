// Opens a file, in whichever form the caller has it.

import { isAddress, sourceOf, type ByteSource } from '../base/bytes.js';
import { describe, invalid, quoteAll, WasmTrainError } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { host } from '../host.js';
import { receive, type Sink, type Version } from './http.js';

export type FileContent = Uint8Array | ArrayBuffer | Blob;

/** In Node, a string that is no URL is a path. */
export type FileSource = FileContent | string | URL | Record<string, FileContent>;

/** A browser keeps Blobs outside the page's heap, and moves large ones to disk. */
class BlobSink implements Sink {
  blobs: Blob[] = [];
  size = 0;
  version?: Version;

  restart(version?: Version): void {
    this.blobs = [];
    this.size = 0;
    this.version = version;
  }

  write(piece: Uint8Array<ArrayBuffer>): void {
    this.blobs.push(new Blob([piece]));
    this.size += piece.length;
  }
}

export async function download(url: string, { signal, onProgress }: Transfer): Promise<Blob> {
  const sink = new BlobSink();
  const status = await receive(url, { signal, onProgress }, sink);
  if (status === 200) return new Blob(sink.blobs);
  const code = status === 404 ? 'NOT_FOUND' : 'NETWORK';
  throw new WasmTrainError(code, `${url} answered with status ${status}. Check the address.`);
}

export async function openFile(given: unknown, transfer: Transfer, name = 'The file'): Promise<ByteSource> {
  if (isAddress(given)) {
    return (await host().openLocal(given)) ?? sourceOf(await download(String(given), transfer), String(given));
  }
  const source = sourceOf(given, name);
  if (source) return source;
  if (!isRecord(given))
    throw invalid(`${name} must be bytes, a Blob, a URL or files by name, but it is ${describe(given)}.`);

  const all = Object.keys(given);
  const names = all.length === 1 ? all : all.filter((key) => key.toLowerCase().endsWith('.safetensors'));
  const only = names.length === 1 && sourceOf(given[names[0]], names[0]);
  if (only) return only;
  throw invalid(`The files must include one .safetensors file, as bytes or a Blob, but they are: ${quoteAll(all)}.`);
}
