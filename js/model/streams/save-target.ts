// The option `saveTo`.

import { isAddress } from '../../base/bytes.js';
import { describe, invalid, reasonOf, WasmTrainError } from '../../base/errors.js';
import { isRecord, type Rule } from '../../base/options.js';
import { host } from '../../host.js';

export type Save = (bytes: Uint8Array<ArrayBuffer>) => Promise<void>;

async function writeAndClose(stream: WritableStream, bytes: Uint8Array): Promise<void> {
  const writer = stream.getWriter();
  await writer.write(bytes);
  await writer.close();
}

function writerFor(target: unknown, name: string): (bytes: Uint8Array<ArrayBuffer>) => unknown {
  if (typeof target === 'function') return target as Save;
  if (isRecord(target) && typeof target.getWriter === 'function') {
    return (bytes) => writeAndClose(target as unknown as WritableStream, bytes);
  }
  if (isRecord(target) && typeof target.createWritable === 'function') {
    return async (bytes) => writeAndClose(await (target as unknown as FileSystemFileHandle).createWritable(), bytes);
  }
  const { writeLocal } = host();
  const isPath = isAddress(target) && /^(?!https?:)./i.test(String(target));
  if (writeLocal && isPath) return (bytes) => writeLocal(target, bytes);
  const forms = `${writeLocal ? 'a path' : 'a FileSystemFileHandle'}, a WritableStream or a function that takes the bytes`;
  throw invalid(`${name} must be ${forms}, but it is ${describe(target)}.`);
}

export const saveTarget: Rule<Save> = (target, name) => {
  const write = writerFor(target, name);
  return async (bytes) => {
    try {
      await write(bytes);
    } catch (cause) {
      const message = `The trained model was not written to saveTo: ${reasonOf(cause)}. It is still in memory: use save().`;
      throw new WasmTrainError('STORAGE', message, { cause });
    }
  };
};
