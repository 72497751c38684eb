// The core's `vsnprintf`. JavaScript can write numbers already, and libc's way to would cost a page 4 KB.

import type { Pointer } from '#core';
import { decodeText, encodeText } from '../../base/bytes.js';

const CONVERSION = /%(0?)(\d*)(?:\.(\d+|\*))?(z|l{0,2})([cdfgisux%])/g;

function textAt(buffer: ArrayBufferLike, at: Pointer, mostBytes = Infinity): string {
  const rest = new Uint8Array(buffer, at >>> 0);
  return decodeText(rest.slice(0, Math.min(rest.indexOf(0), mostBytes)));
}

/** A `va_list` is the address of the arguments, each of which is aligned to its own size. */
function expand(buffer: ArrayBufferLike, format: string, list: Pointer): string {
  const view = new DataView(buffer);
  let end = list >>> 0;
  const next = (size: number): Pointer => (end = Math.ceil(end / size) * size + size) - size;
  const int = (): number => view.getInt32(next(4), true);
  const double = (): number => view.getFloat64(next(8), true);

  function convert(type: string, isWide: boolean, precision: number | undefined): string {
    if (type === '%') return '%';
    if (type === 'c') return String.fromCharCode(int());
    if (type === 's') return textAt(buffer, int(), precision);
    if (type === 'f') return double().toFixed(precision ?? 6);
    if (type === 'g') return String(Number(double().toPrecision(precision ?? 6)));
    const signed = isWide ? view.getBigInt64(next(8), true) : BigInt(int());
    const value = type === 'd' || type === 'i' ? signed : BigInt.asUintN(isWide ? 64 : 32, signed);
    return value.toString(type === 'x' ? 16 : 10);
  }

  return format.replace(CONVERSION, (_, ...[zero, width, digits, length, type]: string[]) => {
    const precision = digits === '*' ? int() : digits ? Number(digits) : undefined;
    return convert(type, length === 'll', precision).padStart(Number(width), zero || ' ');
  });
}

/** Writes as much as fits in `size` bytes with a final zero, and gives the length of the whole. */
export function printInto(buffer: ArrayBufferLike, out: Pointer, size: number, format: Pointer, list: Pointer): number {
  const bytes = encodeText(expand(buffer, textAt(buffer, format), list));
  if (size > 0) new Uint8Array(buffer, out >>> 0, size).fill(0).set(bytes.subarray(0, size - 1));
  return bytes.length;
}
