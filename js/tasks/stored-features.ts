// Keeps features beside a checkpoint as they are computed, since that pass is most of a run that tunes a head.

import { ignore, Turns } from '../base/async.js';
import { bytesOf, sourceOf } from '../base/bytes.js';
import { saveInterval } from '../checkpoint/interval.js';
import { layOutSafetensors, openSafetensors } from '../formats/safetensors.js';
import { LARGEST_SIDE_FILE } from '../model/checkpoints/side-files.js';
import { chunksOf } from './inputs.js';
import type { StoredWork } from './stored-work.js';

export const FEATURES_TITLE = 'features-';

/** By a hash of their inputs. */
export type Rows = Map<string, Float32Array>;

type Entry = [id: string, row: Float32Array];

/** More than a tensor's entry in a header takes. */
const HEADER_BYTES = 100;

function encode(entries: Entry[]): Uint8Array {
  const tensors = entries.map(([id, { length }]) => ({ name: id, dtype: 'F32', shape: [length] }));
  const { bytes, regions } = layOutSafetensors(tensors, {});
  entries.forEach(([, row], index) => regions[index].set(bytesOf(row)));
  return bytes;
}

async function decode(bytes: Uint8Array, key: string): Promise<Entry[]> {
  const { tensors } = await openSafetensors(sourceOf(bytes, key));
  return [...tensors].map(([id, { offset, byteLength }]) => {
    const own = new Uint8Array(bytes.subarray(offset, offset + byteLength));
    return [id, new Float32Array(own.buffer)];
  });
}

function filesOf(entries: Entry[]): Iterable<Entry[]> {
  const entryBytes = HEADER_BYTES + (entries[0]?.[1].byteLength ?? 0);
  return chunksOf(entries, Math.max(1, Math.floor(LARGEST_SIDE_FILE / entryBytes)));
}

/** The stored side of one pass over some inputs. */
export class StoredFeatures {
  /** Whether the store lacked any. */
  hasWritten = false;

  readonly #work: StoredWork;
  readonly #title: string;
  readonly #rows: Rows;
  /** The key of each id's file. */
  readonly #keys = new Map<string, string>();
  readonly #turns = new Turns();
  /** These may be of an earlier fit's inputs, so they wait for the end of the pass. */
  #inherited = new Set<string>();
  #timer?: ReturnType<typeof setTimeout>;
  #dueAt = 0;
  #hasFailed = false;

  /** `body` is a hash of all that features depend on besides their inputs. */
  constructor(work: StoredWork, body: string, rows: Rows) {
    this.#work = work;
    this.#title = FEATURES_TITLE + body;
    this.#rows = rows;
  }

  /** Adds what is stored to the rows. */
  async load(): Promise<void> {
    const { files } = this.#work;
    await this.#attempt(async () => {
      for (const key of await files.keys(this.#title)) {
        const bytes = await files.read(key);
        for (const [id, row] of bytes ? await decode(bytes, key) : []) {
          this.#rows.set(id, row);
          this.#keys.set(id, key);
        }
      }
    });
    this.#inherited = new Set(this.#rows.keys());
  }

  /** Saves the new rows in the background, as soon as that is due. */
  saveSoon(): void {
    this.#timer ??= setTimeout(() => {
      // Only the end of the engine fails it, and the pass hears of that by itself.
      this.#save().catch(ignore);
    }, this.#dueAt - performance.now());
  }

  /** Saves what is left. Once the pass `isComplete`, the rows are those of its inputs alone. */
  async close(isComplete: boolean): Promise<void> {
    if (isComplete) this.#inherited.clear();
    await this.#save();
  }

  /** The files that hold any of the rows. */
  get keysInUse(): Set<string> {
    return new Set([...this.#rows.keys()].flatMap((id) => this.#keys.get(id) ?? []));
  }

  #save(): Promise<void> {
    return this.#turns.take(async () => {
      const began = performance.now();
      const fresh = [...this.#rows].filter(([id]) => !this.#keys.has(id) && !this.#inherited.has(id));
      clearTimeout(this.#timer);
      await this.#attempt(async () => {
        for (const entries of filesOf(fresh)) {
          const key = await this.#work.files.write(this.#title, encode(entries));
          for (const [id] of entries) this.#keys.set(id, key);
          this.hasWritten = true;
        }
      });
      this.#timer = undefined;
      if (fresh.length > 0)
        this.#dueAt = performance.now() + saveInterval(performance.now() - began, this.#work.everySeconds);
    });
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    try {
      if (!this.#hasFailed) await work();
    } catch (error) {
      this.#hasFailed = true;
      this.#work.warn(error);
    }
  }
}
