// What the first bytes of a file say of its format and its encoding.

const BYTE_ORDER_MARKS = { 'utf-8': [0xef, 0xbb, 0xbf], 'utf-16le': [0xff, 0xfe], 'utf-16be': [0xfe, 0xff] };

export function signatureOf(head: Uint8Array, signatures: Record<string, number[]>): string | undefined {
  return Object.keys(signatures).find((name) => signatures[name].every((byte, at) => head[at] === byte));
}

export function markedEncoding(head: Uint8Array): string | undefined {
  return signatureOf(head, BYTE_ORDER_MARKS);
}

/** `head` must be mostly ASCII characters, which have a zero for their upper byte. */
export function unmarkedUtf16(head: Uint8Array): string | undefined {
  const zeros = [0, 0];
  head.forEach((byte, at) => (zeros[at % 2] += Number(byte === 0)));
  if (Math.abs(zeros[1] - zeros[0]) <= head.length / 4) return undefined;
  return zeros[1] > zeros[0] ? 'utf-16le' : 'utf-16be';
}
