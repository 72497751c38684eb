// From what `readCsv` is given to text, in pieces.

import { sourceOf } from '../../base/bytes.js';
import { describe, invalid, WasmTrainError } from '../../base/errors.js';
import { PIECE_SIZE, readText } from '../text-file.js';
import type { Slices } from './slices.js';

const OTHER_FORMATS = {
  'a workbook or a zip archive': [0x50, 0x4b, 3, 4],
  'an Excel workbook': [0xd0, 0xcf, 0x11, 0xe0],
  'compressed with gzip': [0x1f, 0x8b],
};

export function badFile(message: string): WasmTrainError {
  return new WasmTrainError('BAD_FILE', message);
}

export async function decode(file: unknown, encoding: string | undefined, slices: Slices): Promise<string[]> {
  if (typeof file === 'string') {
    const text = file.replace(/^\uFEFF/, '');
    const starts = Array.from({ length: Math.ceil(text.length / PIECE_SIZE) }, (_, index) => index * PIECE_SIZE);
    return starts.map((start) => text.slice(start, start + PIECE_SIZE));
  }
  const source = sourceOf(file, 'The file');
  if (!source) throw invalid(`readCsv takes a Blob, bytes or a string, but was given ${describe(file)}.`);

  const head = await source.read(0, 4);
  for (const [format, signature] of Object.entries(OTHER_FORMATS)) {
    if (signature.every((byte, at) => head[at] === byte)) {
      throw badFile(`The file is ${format}, and not text. Save the table as CSV.`);
    }
  }
  return readText(source, { encoding, pause: () => slices.pause() });
}
