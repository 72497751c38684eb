// How a tensor in a GGUF file differs from the one that Transformers has.

import { bytesOf, type ByteSource } from '../../base/bytes.js';
import type { GgufTensor } from './reader.js';

export interface Arrangement {
  /** Within each head of this many rows, the file has the rotary pairs side by side, and not half a head apart. */
  pairedRows?: number;
  /** The file has this much more than each value. Such a tensor is float32. */
  shift?: number;
  isTransposed?: boolean;
}

type Bytes = Uint8Array<ArrayBuffer>;

function moveRows(bytes: Bytes, rows: number, headRows: number, isToFile: boolean): Bytes {
  const rowBytes = bytes.length / rows;
  const half = headRows / 2;
  const moved = new Uint8Array(bytes.length);
  for (let row = 0; row < rows; row++) {
    const inHead = row % headRows;
    const inFile = row - inHead + 2 * (inHead % half) + Math.floor(inHead / half);
    const [from, to] = isToFile ? [row, inFile] : [inFile, row];
    moved.set(bytes.subarray(from * rowBytes, (from + 1) * rowBytes), to * rowBytes);
  }
  return moved;
}

/** Takes a whole tensor of `rows`. Transposing is the core's to do, since it crosses blocks. */
export function rearranged(bytes: Bytes, rows: number, { pairedRows, shift }: Arrangement, isToFile: boolean): Bytes {
  if (pairedRows) return moveRows(bytes, rows, pairedRows, isToFile);
  if (!shift) return bytes;
  return bytesOf(new Float32Array(bytes.buffer).map((value) => value + (isToFile ? shift : -shift))) as Bytes;
}

/** The bytes of one tensor, as Transformers has them. They are held only until the last is read. */
export function tensorSource(file: ByteSource, tensor: GgufTensor, arrangement: Arrangement): ByteSource {
  const { offset: start, byteLength: size, shape } = tensor;
  let whole: Bytes | undefined;
  async function read(offset: number, length: number): Promise<Bytes> {
    if (!arrangement.pairedRows && !arrangement.shift) return file.read(start + offset, length);
    const bytes = whole ?? rearranged(await file.read(start, size), shape[0], arrangement, false);
    whole = offset + length < size ? bytes : undefined;
    return bytes.slice(offset, offset + length);
  }
  return { name: file.name, size, read };
}
