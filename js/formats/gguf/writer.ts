import { bytesOf, classOf, encodeText } from '../../base/bytes.js';
import { bytesPerValue, volume } from '../../base/shape.js';
import { MAGIC, roundUp, TENSOR_TYPES, USUAL_ALIGNMENT, VALUE_TYPES, VERSION, type TensorInfo } from './layout.js';

/** A plain number is a uint32. */
export type MetadataValue = string | boolean | number | { float: number } | string[] | Int32Array | Float32Array;
export type Metadata = Record<string, MetadataValue | undefined>;

export function prefixed(prefix: string, entries: Metadata): Metadata {
  return Object.fromEntries(Object.entries(entries).map(([key, value]) => [`${prefix}.${key}`, value]));
}

/** WebAssembly runs only where typed arrays are little-endian, as the file is. */
class Header {
  #bytes = new Uint8Array(1 << 16);
  #length = 0;

  get bytes(): Uint8Array<ArrayBuffer> {
    return this.#bytes.slice(0, this.#length);
  }

  raw(values: ArrayBufferView): this {
    const end = this.#length + values.byteLength;
    if (end > this.#bytes.length) {
      const grown = new Uint8Array(2 * end);
      grown.set(this.#bytes);
      this.#bytes = grown;
    }
    this.#bytes.set(bytesOf(values), this.#length);
    this.#length = end;
    return this;
  }

  uint32(value: number): this {
    return this.raw(Uint32Array.of(value));
  }

  uint64(value: number): this {
    return this.raw(BigUint64Array.of(BigInt(value)));
  }

  text(text: string): this {
    const bytes = encodeText(text);
    return this.uint64(bytes.length).raw(bytes);
  }

  value(value: MetadataValue): this {
    if (typeof value === 'string') return this.uint32(VALUE_TYPES.string).text(value);
    if (typeof value === 'boolean') return this.uint32(VALUE_TYPES.bool).raw(Uint8Array.of(Number(value)));
    if (typeof value === 'number') return this.uint32(VALUE_TYPES.uint32).uint32(value);
    if ('float' in value) return this.uint32(VALUE_TYPES.float32).raw(Float32Array.of(value.float));
    this.uint32(VALUE_TYPES.array);
    if (!Array.isArray(value)) {
      const type = classOf(value) === 'Int32Array' ? VALUE_TYPES.int32 : VALUE_TYPES.float32;
      return this.uint32(type).uint64(value.length).raw(value);
    }
    this.uint32(VALUE_TYPES.string).uint64(value.length);
    for (const text of value) this.text(text);
    return this;
  }
}

const byteLengthOf = ({ dtype, shape }: TensorInfo): number => volume(shape) * bytesPerValue(dtype);

function encodeHeader(metadata: Metadata, tensors: TensorInfo[]): Uint8Array<ArrayBuffer> {
  const entries = Object.entries(metadata).filter((entry): entry is [string, MetadataValue] => entry[1] !== undefined);
  const header = new Header().raw(encodeText(MAGIC)).uint32(VERSION).uint64(tensors.length).uint64(entries.length);
  for (const [key, value] of entries) header.text(key).value(value);
  let offset = 0;
  for (const tensor of tensors) {
    header.text(tensor.name).uint32(tensor.shape.length);
    for (const size of [...tensor.shape].reverse()) header.uint64(size);
    header.uint32(TENSOR_TYPES[tensor.dtype]).uint64(offset);
    offset += roundUp(byteLengthOf(tensor), USUAL_ALIGNMENT);
  }
  return header.bytes;
}

/** Gathers a file in Blobs, which a browser keeps outside the page's heap, and moves to disk when they are large. */
export class GgufWriter {
  readonly #parts: Blob[] = [];
  #size = 0;

  constructor(metadata: Metadata, tensors: TensorInfo[]) {
    this.write(encodeHeader(metadata, tensors));
    this.align();
  }

  /** Takes the tensors' bytes in their order. */
  write(bytes: Uint8Array<ArrayBuffer>): void {
    this.#parts.push(new Blob([bytes]));
    this.#size += bytes.length;
  }

  /** Follows each tensor. */
  align(): void {
    this.write(new Uint8Array(roundUp(this.#size, USUAL_ALIGNMENT) - this.#size));
  }

  get blob(): Blob {
    return new Blob(this.#parts, { type: 'application/octet-stream' });
  }
}
