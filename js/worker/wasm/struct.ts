// Reads and writes C structs by the layouts that clang reported.

import type { Layout, Pointer } from '#core';
import { decodeText, encodeText } from '../../base/bytes.js';

type Fields = Record<string, unknown>;

/** NULL reads as an empty text. */
export function readText(buffer: ArrayBufferLike, at: Pointer): string {
  const rest = new Uint8Array(buffer, at >>> 0);
  return at ? decodeText(rest.slice(0, rest.indexOf(0))) : '';
}

/** Throws unless the text fits in `size` bytes, with its final zero. */
export function writeText(buffer: ArrayBufferLike, at: Pointer, text: string, size: number): void {
  new Uint8Array(buffer, at >>> 0, size).set(encodeText(`${text}\0`));
}

export function readValue(view: DataView, at: Pointer, layout: Layout): unknown {
  if (layout === 'bool') return view.getUint8(at) !== 0;
  if (layout === 'string') return readText(view.buffer, view.getUint32(at, true));
  if (typeof layout === 'string') return view[`get${layout}`](at, true);
  if ('chars' in layout) return readText(view.buffer, at);
  if ('names' in layout) return layout.names[view.getInt32(at, true)];
  if ('items' in layout) {
    return Array.from({ length: layout.count }, (_, index) =>
      readValue(view, at + index * layout.stride, layout.items),
    );
  }
  const fields: Fields = {};
  for (const [name, offset, field] of layout.fields) fields[name] = readValue(view, at + offset, field);
  return fields;
}

/** Whatever is undefined is left as it is. `keep` copies a text to where C can point at it. */
export function writeValue(
  view: DataView,
  at: number,
  layout: Layout,
  value: unknown,
  keep: (text: string) => Pointer,
): void {
  if (value === undefined) return;
  if (layout === 'bool') {
    view.setUint8(at, Number(value));
  } else if (layout === 'string') {
    view.setUint32(at, keep(value as string), true);
  } else if (typeof layout === 'string') {
    view[`set${layout}`](at, value as never, true);
  } else if ('chars' in layout) {
    writeText(view.buffer, at, value as string, layout.chars);
  } else if ('names' in layout) {
    view.setInt32(at, layout.names.indexOf(value as string), true);
  } else if ('items' in layout) {
    const items = value as unknown[];
    items.forEach((item, index) => writeValue(view, at + index * layout.stride, layout.items, item, keep));
  } else {
    for (const [name, offset, field] of layout.fields)
      writeValue(view, at + offset, field, (value as Fields)[name], keep);
  }
}
