import { markedEncoding, unmarkedUtf16 } from '../text-encoding.js';

/** Reads text as editors save it: UTF-8 or UTF-16, with a byte-order mark or without, or else Windows-1252. */
export function decodeSavedText(bytes: Uint8Array): string {
  // Only the first character is sure to be ASCII, since a comment in any script may follow it.
  const encoding = markedEncoding(bytes) ?? unmarkedUtf16(bytes.subarray(0, 2)) ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  return encoding === 'utf-8' && text.includes('\ufffd') ? new TextDecoder('windows-1252').decode(bytes) : text;
}
