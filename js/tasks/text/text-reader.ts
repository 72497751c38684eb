import { invalid } from '../../base/errors.js';
import { text } from '../../base/options.js';
import type { SampleSet } from '../../model/data/sample-set.js';
import type { Job } from '../../model/job.js';
import type { Session } from '../../model/session.js';
import type { InputReader, Titled } from '../inputs.js';
import type { Tokenizer } from './tokenizer.js';

export const IDS_INPUT = 'input_ids';
export const MASK_INPUT = 'attention_mask';

export interface TextSettings {
  /** The most tokens in a window, special ones included. */
  maxLength: number;
  /** Whether features have a length of 1. */
  isNormalized: boolean;
  /** Whether a longer text goes on in more windows. Otherwise it loses its end. */
  readsAll?: boolean;
  lowercase?: boolean;
  /** What goes before every text. */
  prompt?: string;
}

/** The windows of one text. */
export type Tokenized = Int32Array[];

/** As few windows as will do, all of about one length. Each has the ids that open and close the whole text. */
function cutIntoWindows(ids: Int32Array, maxLength: number, opening: number, closing: number): Tokenized {
  const body = ids.subarray(opening, ids.length - closing);
  const count = Math.ceil(body.length / (maxLength - opening - closing));
  const boundary = (index: number): number => Math.floor((index * body.length) / count);
  return Array.from({ length: count }, (_, index) =>
    Int32Array.from([
      ...ids.subarray(0, opening),
      ...body.subarray(boundary(index), boundary(index + 1)),
      ...ids.subarray(ids.length - closing),
    ]),
  );
}

function meanOf(rows: Float32Array[], isNormalized: boolean): Float32Array {
  const mean = rows[0].map((_, unit) => rows.reduce((sum, row) => sum + row[unit], 0) / rows.length);
  const norm = isNormalized ? Math.hypot(...mean) || 1 : 1;
  return mean.map((value) => value / norm);
}

/** Tokenizes texts, and hands the ids to the engine, which pads each batch to its longest. */
export class TextReader implements InputReader<Titled, Tokenized> {
  readonly title = 'The text';
  readonly phase = 'tokenize';
  readonly probe = { input: 'the', title: 'A trial input' };
  /** The engine sorts a chunk by length, so a large one leaves little padding. */
  readonly chunkSize = 512;
  readonly batchSize = 16;
  readonly parts = {
    count: (windows: Tokenized) => windows.length,
    join: (features: Float32Array[]) => meanOf(features, this.settings.isNormalized),
  };
  #reportsTruncation = true;

  constructor(
    readonly session: Session,
    readonly tokenizer: Tokenizer,
    readonly settings: TextSettings,
  ) {}

  /** Each run gets one warning of truncation. */
  beginRun(): void {
    this.#reportsTruncation = true;
  }

  async read(inputs: Titled[], signal: AbortSignal | undefined): Promise<Tokenized[]> {
    const { maxLength, readsAll } = this.settings;
    const texts = inputs.map(({ input, title }) => text(input, title));
    const encoded = await this.#encode(texts, readsAll ? undefined : maxLength, signal);
    const cut = encoded.findIndex(({ wasTruncated }) => wasTruncated);
    if (cut >= 0 && this.#reportsTruncation) {
      this.#reportsTruncation = false;
      const advice = 'Any other long text will be too. To read them whole, call fromPretrained without maxLength';
      this.session.warnings.warn(invalid(`${inputs[cut].title} was truncated to ${maxLength} tokens. ${advice}.`));
    }
    const { closingLength } = this.tokenizer.info;
    const areShort = encoded.every(({ ids }) => ids.length <= maxLength);
    const opening = areShort ? 0 : (await this.frameLength(signal)) - closingLength;
    return encoded.map(({ ids }) => {
      if (ids.length > maxLength) return cutIntoWindows(ids, maxLength, opening, closingLength);
      // A tokenizer without special tokens makes nothing of an empty text.
      return [ids.length > 0 ? ids : Int32Array.of(this.#padding)];
    });
  }

  /** How many tokens of each window are special, or the prompt's. */
  async frameLength(signal: AbortSignal | undefined): Promise<number> {
    if (!this.settings.prompt) return this.tokenizer.info.addedLength;
    const [{ ids }] = await this.#encode([''], undefined, signal);
    return ids.length;
  }

  identify(texts: Tokenized[]): Promise<string[]> {
    return Promise.resolve(texts.map((windows) => windows.join(';')));
  }

  async append(samples: SampleSet, tokenized: Tokenized[], { signal }: Job): Promise<void> {
    const texts = tokenized.flat();
    const sizes = Int32Array.from(texts, ({ length }) => length);
    const ids = Int32Array.from(texts.flatMap((each) => [...each]));
    const mask = new Float32Array(ids.length).fill(1);
    const { length: count } = texts;
    const idsSpec = { name: IDS_INPUT, label: 'The tokens of text', dtype: 'int32', padding: this.#padding } as const;
    const maskSpec = { name: MASK_INPUT, label: 'The mask of text', dtype: 'float32' } as const;
    await samples.upload(
      [
        { spec: idsSpec, count, batches: [{ values: ids, sizes }] },
        { spec: maskSpec, count, batches: [{ values: mask, sizes }] },
      ],
      signal,
    );
  }

  #encode(texts: string[], maxLength: number | undefined, signal: AbortSignal | undefined) {
    const { prompt = '', lowercase } = this.settings;
    const worded = texts.map((each) => (lowercase ? (prompt + each).toLowerCase() : prompt + each));
    return this.tokenizer.encode(worded, { specialTokens: true, maxLength }, signal);
  }

  get #padding(): number {
    return this.tokenizer.info.specialIds.pad ?? 0;
  }
}
