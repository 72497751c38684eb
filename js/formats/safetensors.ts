// Safetensors: the length of a JSON header as 8 bytes, that header, and then the tensors' bytes with no gaps.

import { decodeText, encodeText, type ByteSource } from '../base/bytes.js';
import { describe, reasonOf, WasmTrainError } from '../base/errors.js';
import { arrayOf, integerFrom, record, text } from '../base/options.js';
import { bytesPerValue, showShape, volume, type WeightType } from '../base/shape.js';

export const SAFETENSORS_DTYPES: Partial<Record<WeightType, string>> = {
  float32: 'F32',
  bfloat16: 'BF16',
  float16: 'F16',
};

const LENGTH_BYTES = 8;
const LARGEST_HEADER = 16 << 20;
const BYTES_OF = new Map([
  ...['BOOL', 'U8', 'I8', 'F8_E5M2', 'F8_E4M3', 'F8_E8M0'].map((dtype) => [dtype, 1] as const),
  ...['I16', 'U16', 'F16', 'BF16'].map((dtype) => [dtype, 2] as const),
  ...['I32', 'U32', 'F32'].map((dtype) => [dtype, 4] as const),
  ...['I64', 'U64', 'F64', 'C64'].map((dtype) => [dtype, 8] as const),
]);

export interface StoredTensor {
  dtype: string;
  shape: number[];
  /** From the start of the file. */
  offset: number;
  byteLength: number;
}

export interface Safetensors {
  source: ByteSource;
  metadata: Map<string, string>;
  tensors: Map<string, StoredTensor>;
}

const size = integerFrom(0, Number.MAX_SAFE_INTEGER);

function readTensor(name: string, entry: unknown, dataStart: number): StoredTensor {
  const title = `the tensor ${describe(name)}`;
  const fields = record(entry, title);
  const dtype = text(fields.dtype, `the dtype of ${title}`);
  const shape = arrayOf(size)(fields.shape, `the shape of ${title}`);
  const [begin, end] = arrayOf(size)(fields.data_offsets, `the offsets of ${title}`);
  const bytes = BYTES_OF.get(dtype);
  if (bytes === undefined) throw new Error(`${title} has the unknown dtype ${describe(dtype)}`);
  if (end - begin !== volume(shape) * bytes) {
    throw new Error(`${title} has ${end - begin} bytes, which do not make ${dtype} of shape ${showShape(shape)}`);
  }
  return { dtype, shape, offset: dataStart + begin, byteLength: end - begin };
}

function checkLayout(tensors: Map<string, StoredTensor>, dataStart: number, fileSize: number): void {
  const inOrder = [...tensors].sort(([, a], [, b]) => a.offset - b.offset || a.byteLength - b.byteLength);
  let end = dataStart;
  for (const [name, { offset, byteLength }] of inOrder) {
    if (offset !== end)
      throw new Error(`the tensor ${describe(name)} ${offset < end ? 'overlaps' : 'lies apart from'} another`);
    end += byteLength;
  }
  if (end > fileSize) throw new Error(`it is truncated, with ${fileSize} of its ${end} bytes`);
  if (end < fileSize) throw new Error(`it has ${fileSize - end} bytes after its last tensor`);
}

function headerLength(start: Uint8Array, fileSize: number): number {
  if (start.length <= LENGTH_BYTES) throw new Error(`it is truncated, with only ${fileSize} bytes`);
  if (decodeText(start.subarray(LENGTH_BYTES, LENGTH_BYTES + 1)) !== '{') {
    throw new Error(`it starts with ${describe(decodeText(start).replace(/[^ -~]/g, '.'))}, and not with a header`);
  }
  const length = Number(new DataView(start.buffer, start.byteOffset).getBigUint64(0, true));
  if (length > fileSize - LENGTH_BYTES) {
    throw new Error(`it is truncated or damaged: its header claims ${length} bytes, of ${fileSize} in all`);
  }
  if (length > LARGEST_HEADER) throw new Error(`its header has ${length} bytes, and the limit is ${LARGEST_HEADER}`);
  return length;
}

/** Reads the header, and checks it against the size of the file. */
export async function openSafetensors(source: ByteSource): Promise<Safetensors> {
  function checked<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      const message = `${source.name} is not a valid safetensors file: ${reasonOf(error)}. Get a new copy.`;
      throw new WasmTrainError('BAD_FILE', message);
    }
  }
  const start = await source.read(0, Math.min(source.size, 32));
  const length = checked(() => headerLength(start, source.size));
  const json = decodeText(await source.read(LENGTH_BYTES, length));
  return checked(() => {
    const { __metadata__: notes, ...entries } = record(JSON.parse(json), 'its header');
    const dataStart = LENGTH_BYTES + length;
    const tensors = new Map(Object.entries(entries).map(([name, entry]) => [name, readTensor(name, entry, dataStart)]));
    checkLayout(tensors, dataStart, source.size);
    const metadata = Object.entries(record(notes ?? {}, 'its metadata'));
    return { source, tensors, metadata: new Map(metadata.map(([key, value]) => [key, text(value, key)])) };
  });
}

/** Safetensors has no quantized types, so such a weight is a run of bytes. */
export function entryOf({ name, shape, dtype }: { name: string; shape: number[]; dtype: WeightType }) {
  const known = SAFETENSORS_DTYPES[dtype];
  return { name, dtype: known ?? 'U8', shape: known ? shape : [volume(shape) * bytesPerValue(dtype)] };
}

/** Makes a file with its header written. The caller fills `regions`, one for each entry. */
export function layOutSafetensors(
  entries: { name: string; dtype: string; shape: number[] }[],
  metadata: Record<string, string>,
): { bytes: Uint8Array<ArrayBuffer>; regions: Uint8Array[] } {
  const width = ({ dtype }: { dtype: string }): number => BYTES_OF.get(dtype) as number;
  const header: Record<string, unknown> = { __metadata__: metadata };
  const spans = new Map<string, [number, number]>();
  let end = 0;
  // The widest types go first, which keeps every tensor aligned.
  for (const { name, dtype, shape } of [...entries].sort((a, b) => width(b) - width(a))) {
    spans.set(name, [end, (end += volume(shape) * width({ dtype }))]);
    header[name] = { dtype, shape, data_offsets: spans.get(name) };
  }
  const json = encodeText(JSON.stringify(header));
  const dataStart = LENGTH_BYTES + 8 * Math.ceil(json.length / 8);
  const bytes = new Uint8Array(dataStart + end);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(dataStart - LENGTH_BYTES), true);
  bytes.fill(' '.charCodeAt(0), LENGTH_BYTES, dataStart).set(json, LENGTH_BYTES);
  const data = bytes.subarray(dataStart);
  return { bytes, regions: entries.map(({ name }) => data.subarray(...(spans.get(name) as [number, number]))) };
}
