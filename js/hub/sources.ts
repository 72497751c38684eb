// Opens a file, in whichever form the caller has it.

import { abortable, throwIfAborted } from '../base/async.js';
import { isAddress, sourceOf, type ByteSource } from '../base/bytes.js';
import { describe, invalid, quoteAll, reasonOf, WasmTrainError } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { host } from '../host.js';

export type FileContent = Uint8Array | ArrayBuffer | Blob;

/** In Node, a string that is no URL is a path. */
export type FileSource = FileContent | string | URL | Record<string, FileContent>;

/** Runs one step of a download, and turns its failure into an error that says what to do. */
export async function overNetwork<T>(url: string, signal: AbortSignal | undefined, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    throwIfAborted(signal);
    const message = `The download of ${url} failed: ${reasonOf(cause)}. Check the connection and the server's CORS headers, and try again.`;
    throw new WasmTrainError('NETWORK', message, { cause });
  }
}

/** The body of a response, piece by piece. */
export async function* piecesOf(
  response: Response,
  url: string,
  transfer: Transfer,
): AsyncIterable<Uint8Array<ArrayBuffer>> {
  const reader = response.body?.getReader();
  const total = Number(response.headers.get('content-length'));
  let done = 0;
  while (reader) {
    // In Node a read that follows an abort may never settle.
    const { value } = await overNetwork(url, transfer.signal, () => abortable(reader.read(), transfer.signal));
    if (!value) return;
    done += value.length;
    transfer.onProgress?.({ phase: 'download', done, total: Math.max(total, done) });
    yield value;
  }
}

/** A browser keeps Blobs outside the page's heap, and moves large ones to disk. */
export async function gather(pieces: AsyncIterable<Uint8Array<ArrayBuffer>>): Promise<Blob> {
  const blobs: Blob[] = [];
  for await (const piece of pieces) blobs.push(new Blob([piece]));
  return new Blob(blobs);
}

export async function download(url: string, transfer: Transfer): Promise<Blob> {
  const response = await overNetwork(url, transfer.signal, () => fetch(url, { signal: transfer.signal }));
  if (!response.ok) {
    const code = response.status === 404 ? 'NOT_FOUND' : 'NETWORK';
    throw new WasmTrainError(code, `${url} answered with status ${response.status}. Check the address.`);
  }
  return gather(piecesOf(response, url, transfer));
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
