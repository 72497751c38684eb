// From a file's bytes to its text, in pieces.

import { sourceOf, type ByteSource } from '../../base/bytes.js';
import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { markedEncoding, signatureOf, unmarkedUtf16 } from '../text-encoding.js';
import type { Slices } from './slices.js';

const PIECE_SIZE = 1 << 16;

const OTHER_FORMATS = {
  'a workbook or a zip archive': [0x50, 0x4b, 3, 4],
  'an Excel workbook': [0xd0, 0xcf, 0x11, 0xe0],
  'compressed with gzip': [0x1f, 0x8b],
};

/** What UTF-8 and the encodings of other scripts look like when they are read as Windows-1252. */
const GARBLED = /[ÂÃ][^\0-\x7f]|â€|[^\0-\x7f\s]{4}/;

export function badFile(message: string): WasmTrainError {
  return new WasmTrainError('BAD_FILE', message);
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw invalid(`encoding of readCsv must be a name such as "shift_jis", but it is ${describe(encoding)}.`);
  }
}

/** Gives undefined if the bytes are not in that encoding. */
async function decodeAs(encoding: string, source: ByteSource, slices: Slices): Promise<string[] | undefined> {
  const decoder = decoderFor(encoding);
  const pieces: string[] = [];
  // The last piece is empty, and ends the stream.
  for (let offset = 0; offset < source.size + PIECE_SIZE; offset += PIECE_SIZE) {
    const bytes = await source.read(offset, PIECE_SIZE);
    try {
      pieces.push(decoder.decode(bytes, { stream: bytes.length > 0 }));
    } catch {
      return undefined;
    }
    await slices.pause();
  }
  return pieces;
}

async function refuseGarbled(pieces: string[], slices: Slices): Promise<void> {
  let line = 1;
  for (const piece of pieces) {
    const found = GARBLED.exec(piece);
    line += piece.slice(0, found?.index).split('\n').length - 1;
    if (found) {
      throw badFile(
        `Line ${line} has ${describe(found[0])}, so the file is neither UTF-8 nor Windows-1252 throughout. ` +
          `Save it as UTF-8, or pass its "encoding".`,
      );
    }
    await slices.pause();
  }
}

export async function decode(file: unknown, chosen: string | undefined, slices: Slices): Promise<string[]> {
  if (typeof file === 'string') {
    const text = file.replace(/^\uFEFF/, '');
    const starts = Array.from({ length: Math.ceil(text.length / PIECE_SIZE) }, (_, index) => index * PIECE_SIZE);
    return starts.map((start) => text.slice(start, start + PIECE_SIZE));
  }
  const source = sourceOf(file, 'The file');
  if (!source) throw invalid(`readCsv takes a Blob, bytes or a string, but was given ${describe(file)}.`);

  const head = await source.read(0, 256);
  const format = signatureOf(head, OTHER_FORMATS);
  if (format) throw badFile(`The file is ${format}, and not text. Save the table as CSV.`);
  const known = markedEncoding(head) ?? chosen ?? unmarkedUtf16(head);
  const pieces = await decodeAs(known ?? 'utf-8', source, slices);
  if (pieces) return pieces;
  if (known) throw badFile(`The file has bytes that are not ${known}. It may be cut short: save it again as UTF-8.`);

  const legacy = (await decodeAs('windows-1252', source, slices)) as string[];
  await refuseGarbled(legacy, slices);
  return legacy;
}
