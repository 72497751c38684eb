// Reads the values of a GGUF header in order, and believes no length that the file is too short for.

import type { ByteSource } from '../../base/bytes.js';
import type { Slices } from '../csv/slices.js';
import { VALUE_TYPES } from './layout.js';

/** The largest vocabularies take about 15 MB. */
const LARGEST_HEADER = 64 << 20;
const LONGEST_ARRAY = 1 << 21;
const READ_BYTES = 1 << 20;
const LENGTH_BYTES = 8;
const ITEMS_AT_ONCE = 1 << 13;

/** A token may start with what looks like a byte-order mark. */
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

type Scalar = number | boolean;

const SCALARS = new Map<number, [bytes: number, read: (view: DataView, at: number) => Scalar]>([
  [VALUE_TYPES.uint8, [1, (view, at) => view.getUint8(at)]],
  [VALUE_TYPES.int8, [1, (view, at) => view.getInt8(at)]],
  [VALUE_TYPES.uint16, [2, (view, at) => view.getUint16(at, true)]],
  [VALUE_TYPES.int16, [2, (view, at) => view.getInt16(at, true)]],
  [VALUE_TYPES.uint32, [4, (view, at) => view.getUint32(at, true)]],
  [VALUE_TYPES.int32, [4, (view, at) => view.getInt32(at, true)]],
  [VALUE_TYPES.float32, [4, (view, at) => view.getFloat32(at, true)]],
  [VALUE_TYPES.bool, [1, (view, at) => view.getUint8(at) !== 0]],
  [VALUE_TYPES.uint64, [8, (view, at) => Number(view.getBigUint64(at, true))]],
  [VALUE_TYPES.int64, [8, (view, at) => Number(view.getBigInt64(at, true))]],
  [VALUE_TYPES.float64, [8, (view, at) => view.getFloat64(at, true)]],
]);

/** What is wrong with a file, to go inside a sentence. */
export class Damage extends Error {}

export class Cursor {
  offset = 0;
  #view = new DataView(new ArrayBuffer(0));
  #viewStart = 0;

  constructor(
    readonly source: ByteSource,
    readonly slices: Slices,
  ) {}

  async uint32(): Promise<number> {
    return (await this.value(VALUE_TYPES.uint32)) as number;
  }

  async uint64(): Promise<number> {
    return (await this.value(VALUE_TYPES.uint64)) as number;
  }

  async count(what: string, most: number): Promise<number> {
    const count = await this.uint64();
    if (count > most) throw new Damage(`it claims ${count} ${what}, and the limit is ${most}`);
    return count;
  }

  async text(length?: number): Promise<string> {
    const bytes = length ?? (await this.uint64());
    const at = await this.#take(bytes);
    return UTF8.decode(new Uint8Array(this.#view.buffer, at, bytes));
  }

  async value(type: number): Promise<unknown> {
    if (type === VALUE_TYPES.string) return this.text();
    if (type === VALUE_TYPES.array) return this.#array();
    const [value] = await this.#scalars(type, 1);
    return value;
  }

  async #array(): Promise<unknown[]> {
    const type = await this.uint32();
    const length = await this.count('items in an array', LONGEST_ARRAY);
    if (type !== VALUE_TYPES.string) return this.#scalars(type, length);
    this.#expect(length * LENGTH_BYTES);
    const texts: string[] = [];
    while (texts.length < length) if (texts.push(await this.text()) % ITEMS_AT_ONCE === 0) await this.slices.pause();
    return texts;
  }

  async #scalars(type: number, length: number): Promise<Scalar[]> {
    const [bytes, read] = SCALARS.get(type) ?? [];
    if (!bytes || !read) throw new Damage(`it has a value of the unknown type ${type}`);
    const at = await this.#take(length * bytes);
    return Array.from({ length }, (_, index) => read(this.#view, at + index * bytes));
  }

  #expect(bytes: number): void {
    const { size } = this.source;
    const end = this.offset + bytes;
    if (end > size) throw new Damage(`it is truncated or damaged: its header claims ${end} bytes, of ${size} in all`);
    if (end > LARGEST_HEADER) throw new Damage(`its header claims ${end} bytes, and the limit is ${LARGEST_HEADER}`);
  }

  /** Moves past some bytes, and gives their place in the view. */
  async #take(bytes: number): Promise<number> {
    this.#expect(bytes);
    if (this.offset + bytes > this.#viewStart + this.#view.byteLength) {
      const length = Math.min(Math.max(bytes, READ_BYTES), this.source.size - this.offset);
      this.#view = new DataView((await this.source.read(this.offset, length)).buffer);
      this.#viewStart = this.offset;
    }
    this.offset += bytes;
    return this.offset - bytes - this.#viewStart;
  }
}
