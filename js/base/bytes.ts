/** A file that is read piece by piece, so that a large one need not be in memory at once. */
export interface ByteSource {
  /** What error messages call it. */
  name: string;
  size: number;
  /** The range must lie within the file. Gives a copy, which the caller may transfer. */
  read(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>>;
}

/** The class of a built-in object. Unlike `instanceof`, it holds across frames and test sandboxes. */
export function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

export function isBlob(value: unknown): value is Blob {
  return ['Blob', 'File'].includes(classOf(value));
}

export function isAddress(value: unknown): value is string | URL {
  return typeof value === 'string' || classOf(value) === 'URL';
}

/** A view of the bytes of any buffer or view, or undefined for anything else. */
export function bytesOf(value: ArrayBufferView | ArrayBuffer): Uint8Array;
export function bytesOf(value: unknown): Uint8Array | undefined;
export function bytesOf(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return /^(Shared)?ArrayBuffer$/.test(classOf(value)) ? new Uint8Array(value as ArrayBuffer) : undefined;
}

/** Reads bytes or a Blob. Gives undefined for anything else. */
export function sourceOf(content: Uint8Array | Blob, name: string): ByteSource;
export function sourceOf(content: unknown, name: string): ByteSource | undefined;
export function sourceOf(content: unknown, name: string): ByteSource | undefined {
  if (isBlob(content)) {
    const read: ByteSource['read'] = async (offset, length) =>
      new Uint8Array(await content.slice(offset, offset + length).arrayBuffer());
    return { name, size: content.size, read };
  }
  const bytes = bytesOf(content);
  return (
    bytes && {
      name,
      size: bytes.length,
      read: (offset, length) => Promise.resolve(bytes.slice(offset, offset + length)),
    }
  );
}

export function joinBytes(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export function encodeText(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(text);
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(2)), (word) => word.toString(16).padStart(8, '0')).join('');
}

export function showBytes(bytes: number): string {
  return `${Number((bytes / 1e6).toFixed(bytes < 1e6 ? 6 : 1))} MB`;
}
