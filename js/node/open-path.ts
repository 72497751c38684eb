import { open, stat } from 'node:fs/promises';
import type { ByteSource } from '../base/bytes.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';

export async function openPath(path: string, name = path): Promise<ByteSource> {
  function unreadable(cause: unknown): never {
    throw new WasmTrainError('NOT_FOUND', `The file ${path} cannot be read: ${reasonOf(cause)}.`, { cause });
  }
  const facts = await stat(path).catch(unreadable);
  if (!facts.isFile()) unreadable('it is a folder');

  async function read(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(length);
    const file = await open(path).catch(unreadable);
    const { bytesRead } = await file.read(bytes, 0, length, offset).finally(() => file.close());
    if (bytesRead < length)
      throw new WasmTrainError('BAD_FILE', `The file ${path} was truncated while it was being read.`);
    return bytes;
  }
  return { name, size: facts.size, read };
}
