// The one way from a user's text file to its text. jschardet names the encoding.

import type { ByteSource } from '../base/bytes.js';
import { describe, invalid, WasmTrainError } from '../base/errors.js';
import { onDemand } from '../base/on-demand.js';

export const PIECE_SIZE = 1 << 16;

/**
 * jschardet knows unmarked UTF-16 by its zeros and its letters. In a longer sample, rows of figures drown the header.
 * In a shorter one, a stray zero byte passes for UTF-16.
 */
const SAMPLE_SIZE = 72;

/** From jschardet's names to `TextDecoder`'s. With more to choose from, it mistakes a few accents for another script. */
const ENCODINGS: Record<string, string> = {
  ascii: 'utf-8',
  'utf-8': 'utf-8',
  'utf-8-sig': 'utf-8',
  'utf-16': 'utf-16le',
  'utf-16-le': 'utf-16le',
  'utf-16-be': 'utf-16be',
  cp1252: 'windows-1252',
};

/** No Western word looks like this. Another script does, and so does UTF-8 that is mixed in. */
const GARBLED = /[ÂÃ][^\0-\x7f]|â€|[^\0-\x7f\s]{4}/;

interface TextOptions {
  /** A name that `TextDecoder` knows. */
  encoding?: string;
  /** Awaited between pieces, so that a large file does not block the page. */
  pause?: () => Promise<void>;
}

function undecodable({ name }: ByteSource, cause: string): WasmTrainError {
  return new WasmTrainError('BAD_FILE', `${name} ${cause}. Save it as UTF-8, or for a table pass its "encoding".`);
}

/** ASCII says nothing of an encoding, so the sample starts where that ends, on a whole pair of bytes for UTF-16. */
async function sampleOf(source: ByteSource, { pause }: TextOptions): Promise<Uint8Array | undefined> {
  for (let offset = 0; offset < source.size; offset += PIECE_SIZE) {
    const at = new TextDecoder('latin1').decode(await source.read(offset, PIECE_SIZE)).search(/[\0\x80-\uffff]/);
    if (at >= 0) return source.read(offset + at - (at % 2), SAMPLE_SIZE);
    await pause?.();
  }
  return undefined;
}

async function encodingOf(source: ByteSource, options: TextOptions): Promise<string> {
  const sample = await sampleOf(source, options);
  if (!sample) return 'utf-8';
  const { chardet } = await onDemand('reading text that is not ASCII', import('jschardet'));
  const name = chardet.detect(sample, { includeEncodings: Object.keys(ENCODINGS), compatNames: false }).encoding;
  if (!name) throw undecodable(source, 'is not text, or does not show its encoding');
  // `TextDecoder` does not take the byte order from a mark.
  return name === 'utf-16' && sample[0] === 0xfe ? 'utf-16be' : ENCODINGS[name];
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw invalid(`encoding must be a name such as "shift_jis", but it is ${describe(encoding)}.`);
  }
}

/** The text in pieces, without a byte-order mark. */
export async function readText(source: ByteSource, options: TextOptions = {}): Promise<string[]> {
  const decoder = decoderFor(options.encoding ?? (await encodingOf(source, options)));
  const pieces: string[] = [];
  // The last piece is empty, and ends the stream.
  for (let offset = 0; offset < source.size + PIECE_SIZE; offset += PIECE_SIZE) {
    const bytes = await source.read(offset, PIECE_SIZE);
    try {
      pieces.push(decoder.decode(bytes, { stream: bytes.length > 0 }));
    } catch {
      throw undecodable(
        source,
        `has bytes that are not ${decoder.encoding}, so it may be cut short or of mixed encodings`,
      );
    }
    const garbled = !options.encoding && decoder.encoding === 'windows-1252' && GARBLED.exec(pieces[pieces.length - 1]);
    if (garbled)
      throw undecodable(source, `has ${describe(garbled[0])}, so it is neither UTF-8 nor Windows-1252 throughout`);
    await options.pause?.();
  }
  return pieces;
}
