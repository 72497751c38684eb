function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

/** Reads text as editors save it: UTF-8 or UTF-16, with a byte-order mark or without, or else Windows-1252. */
export function decodeSavedText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes);
  return encoding === 'utf-8' && text.includes('\ufffd') ? new TextDecoder('windows-1252').decode(bytes) : text;
}
