import type { Batch, ColumnSpec } from '../../protocol/samples.js';
import type { Connection } from '../connection.js';

/** One column of samples on the page. It is copied a batch at a time, so that no task of the page is long. */
export interface ColumnSource {
  spec: ColumnSpec;
  count: number;
  batches: Iterable<Batch>;
  /** The number of values in one sample, if there may be more than one. */
  sizeOf?: (sample: number) => number;
}

let lastId = 0;

/** A set of samples in an engine's memory. */
export class SampleSet {
  readonly id = ++lastId;
  /** The number of samples in the longest column. */
  count = 0;
  readonly #engine: Connection;

  constructor(engine: Connection) {
    this.#engine = engine;
  }

  /** The batches' buffers move to the engine. */
  async upload(columns: ColumnSource[], signal: AbortSignal): Promise<this> {
    for (const { spec, count, batches } of columns) {
      for (const batch of batches) {
        await this.#engine.call('appendSamples', [this.id, spec, batch], { signal, transfer: [batch.values.buffer] });
      }
      this.count = Math.max(this.count, count);
    }
    return this;
  }

  release(): void {
    this.#engine.send('releaseSamples', [this.id]);
  }
}
