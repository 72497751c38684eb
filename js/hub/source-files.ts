// The files that a model format reads, each of which can open those that it names.

import { classOf, isAddress, sourceOf, type ByteSource } from '../base/bytes.js';
import { hasCode } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import type { SourceFile } from '../formats/model-format.js';
import { host } from '../host.js';
import { download, openFile } from './sources.js';

const SEPARATOR = /[\\/]/;

const isAbsolute = (path: string): boolean => /^([a-z]:)?[\\/]/i.test(path);
const folderOf = (path: string): string => path.slice(0, path.length - baseName(path).length);
const baseName = (path: string): string => path.split(SEPARATOR).pop() as string;

function normalize(path: string): string {
  const steps: string[] = [];
  for (const step of path.split(SEPARATOR)) {
    if (step === '..') steps.pop();
    else if (step !== '.') steps.push(step);
  }
  return steps.join('/');
}

function fileOf(source: ByteSource, open: SourceFile['open'], given: string[] = []): SourceFile {
  return { source, name: source.name, given, open, read: () => source.read(0, source.size) };
}

/** Only a path on this machine may lead to an absolute one, so a downloaded file never reaches the disk. */
function resolve(address: string, path: string, isPath: boolean): string {
  if (isPath) return isAbsolute(path) ? path : folderOf(address) + path.replaceAll('\\', '/');
  const steps = isAbsolute(path) ? [baseName(path)] : path.split(SEPARATOR);
  return folderOf(address.replace(/[?#].*/, '')) + steps.map(encodeURIComponent).join('/');
}

async function openAddress(address: string, transfer: Transfer): Promise<SourceFile> {
  const local = await host().openLocal(address);
  const isPath = local !== undefined && !/^file:/i.test(address);
  return fileOf(local ?? sourceOf(await download(address, transfer), address), async (path) => {
    if (/^(blob|data):/i.test(address)) return undefined;
    return openAddress(resolve(address, path, isPath), transfer).catch((error: unknown) => {
      if (hasCode(error, 'NOT_FOUND')) return undefined;
      throw error;
    });
  });
}

/** A file picker gives names without their folders, so a name alone matches too. `onOpen` hears of each match. */
function openByName(contents: Record<string, unknown>, onOpen: (name: string, by: string) => void): SourceFile[] {
  const given = Object.keys(contents);
  const files: SourceFile[] = given.flatMap((name) => {
    const open: SourceFile['open'] = (path) => {
      const found =
        files.find((file) => normalize(file.name) === normalize(folderOf(name) + path)) ??
        files.find((file) => baseName(file.name) === baseName(path));
      if (found) onOpen(found.name, name);
      return Promise.resolve(found);
    };
    const source = sourceOf(contents[name], name);
    return source ? [fileOf(source, open, given)] : [];
  });
  return files;
}

export interface OpenedFiles {
  files: SourceFile[];
  /** The names of those that another of them has opened so far. */
  included: Set<string>;
}

/** Opens the argument of `loadModel`. Files by name give several, unless one of them is a saved model. */
export async function openSourceFiles(given: unknown, transfer: Transfer): Promise<OpenedFiles> {
  const included = new Set<string>();
  if (isAddress(given)) {
    return { files: [await openAddress(String(given), transfer)], included };
  }
  if (isRecord(given) && !sourceOf(given, '') && !Object.keys(given).some((name) => /\.safetensors$/i.test(name))) {
    return { files: openByName(given, (name, by) => name !== by && included.add(name)), included };
  }
  const source = await openFile(given, transfer, classOf(given) === 'File' ? (given as File).name : 'The model file');
  return { files: [fileOf(source, () => Promise.resolve(undefined))], included };
}
