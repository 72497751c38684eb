import { invalid } from '../../base/errors.js';
import { text } from '../../base/options.js';
import type { SampleSet } from '../../model/data/sample-set.js';
import type { Job } from '../../model/job.js';
import type { Session } from '../../model/session.js';
import type { InputReader, Titled } from '../inputs.js';
import type { Tokenizer } from './tokenizer.js';

export const IDS_INPUT = 'input_ids';
export const MASK_INPUT = 'attention_mask';

/** Tokenizes texts, and hands the ids to the engine, which pads each batch to its longest. */
export class TextReader implements InputReader<Titled, Int32Array> {
  readonly title = 'The text';
  readonly phase = 'tokenize';
  readonly probe = { input: 'the', title: 'A trial input' };
  /** The engine sorts a chunk by length, so a large one leaves little padding. */
  readonly chunkSize = 512;
  readonly batchSize = 16;
  #reportsTruncation = true;

  constructor(
    readonly session: Session,
    readonly tokenizer: Tokenizer,
    readonly maxLength: number,
  ) {}

  /** Each run gets one warning of truncation. */
  beginRun(): void {
    this.#reportsTruncation = true;
  }

  async read(inputs: Titled[], signal: AbortSignal | undefined): Promise<Int32Array[]> {
    const { maxLength } = this;
    const texts = inputs.map(({ input, title }) => text(input, title));
    const encoded = await this.tokenizer.encode(texts, { specialTokens: true, maxLength }, signal);
    const cut = encoded.findIndex(({ wasTruncated }) => wasTruncated);
    if (cut >= 0 && this.#reportsTruncation) {
      this.#reportsTruncation = false;
      const advice = 'Any other long text will be too. To read more, raise maxLength in fromPretrained';
      this.session.warnings.warn(invalid(`${inputs[cut].title} was truncated to ${maxLength} tokens. ${advice}.`));
    }
    // A tokenizer without special tokens makes nothing of an empty text.
    return encoded.map(({ ids }) => (ids.length > 0 ? ids : Int32Array.of(this.#padding)));
  }

  identify(texts: Int32Array[]): Promise<string[]> {
    return Promise.resolve(texts.map((ids) => ids.join()));
  }

  async append(samples: SampleSet, texts: Int32Array[], { signal }: Job): Promise<void> {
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

  get #padding(): number {
    return this.tokenizer.info.specialIds.pad ?? 0;
  }
}
