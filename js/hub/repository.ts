// One revision of a pretrained model's files, as a task reads them.

import { throwIfAborted } from '../base/async.js';
import { decodeText, type ByteSource } from '../base/bytes.js';
import { hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { anything, record, type Rule } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import type { PretrainedWeights } from '../formats/pretrained-weights.js';
import type { Folder } from './folders.js';
import type { Place } from './place.js';

const LARGEST_JSON = 64 << 20;

/** The cause of the one `NOT_FOUND` that `optional` forgives. A refusal does not say that a file is absent. */
const ABSENT = 404;

export async function parseJson(file: ByteSource, check: Rule<unknown> = anything): Promise<unknown> {
  const bytes = await file.read(0, Math.min(file.size, LARGEST_JSON));
  try {
    return check(JSON.parse(decodeText(bytes)), 'Its content');
  } catch (error) {
    throw new WasmTrainError('BAD_FILE', `${file.name} is not valid JSON: ${reasonOf(error)}.`);
  }
}

export function readJson(file: ByteSource): Promise<Record<string, unknown>> {
  return parseJson(file, record) as Promise<Record<string, unknown>>;
}

export class Repository {
  /** Each config that `json` has read, by the name of its file. */
  readonly configs: Record<string, Record<string, unknown>> = {};

  constructor(
    readonly place: Place,
    readonly folder: Folder,
    readonly signal: AbortSignal | undefined,
    /** If they are not in safetensors files of the folder. */
    readonly weights?: PretrainedWeights,
  ) {}

  get source(): string {
    return this.place.source;
  }

  /** Gives only a file that passes `check`. Its download is reported to `onProgress`. */
  async file(
    name: string,
    check: (file: ByteSource) => Promise<unknown>,
    onProgress?: Transfer['onProgress'],
  ): Promise<ByteSource> {
    throwIfAborted(this.signal);
    const file = await this.folder.open(name, onProgress);
    if (!file) {
      const advice = this.place.isOnHub ? 'Check the id and the revision' : 'Check the address of the folder';
      throw new WasmTrainError('NOT_FOUND', `"${this.source}" has no ${name}, or does not exist. ${advice}.`, {
        cause: ABSENT,
      });
    }
    await check(file);
    return file;
  }

  async json(name: string): Promise<Record<string, unknown>> {
    const content = await readJson(await this.file(name, readJson));
    if (name.endsWith('config.json')) this.configs[name] = content;
    return content;
  }

  /** For a file that a model may lack. */
  async optional<T>(name: string, read: (name: string) => Promise<T>): Promise<T | undefined> {
    try {
      return await read(name);
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND') && error.cause === ABSENT) return undefined;
      throw error;
    }
  }
}
