import type { FitResult } from 'wasmtrain';
import type { GenerateOptions, TextGenerator } from 'wasmtrain/text';

type Adapter = Awaited<ReturnType<TextGenerator['exportAdapter']>>;

/** A language model that can write as it did before its training, and as it does after. */
export class Author {
  /** Set once training has finished. */
  adapter?: Adapter;
  result?: FitResult;
  /** Whether it has written, and been tested, as it was before training. */
  hasBaseline = false;
  /** On the held-out text, before any training. */
  firstPerplexity?: number;

  constructor(readonly generator: TextGenerator) {}

  /** The adapter comes off for the while, so this must not overlap with training. */
  async writeAsBefore(prompt: string, options: GenerateOptions): Promise<void> {
    const { generator, adapter } = this;
    if (adapter) await generator.loadAdapter(null);
    try {
      await generator.generate(prompt, options);
    } finally {
      if (adapter) await generator.loadAdapter(adapter);
    }
  }

  async write(prompt: string, options: GenerateOptions): Promise<void> {
    await this.generator.generate(prompt, options);
  }

  dispose(): Promise<void> {
    return this.generator.dispose();
  }
}
