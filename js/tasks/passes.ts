// Passes over a classifier's inputs, a few at a time.

import { ignore } from '../base/async.js';
import type { Graph } from '../graph/graph.js';
import type { ColumnSource, SampleSet } from '../model/data/sample-set.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { ReadExample, Titled } from './examples.js';
import { FEATURES_COLUMN } from './head.js';

/** How a task's inputs get into its engine. An `Item` is an input that has been fetched, copied or tokenized. */
export interface Reader<Item> {
  /** How many inputs to read at a time, and how many to run at a time. */
  chunkSize: number;
  batchSize: number;
  /** Takes what it needs of inputs that may change, such as a video's frame, before it first waits. */
  read(inputs: Titled[], signal: AbortSignal | undefined): Promise<Item[]>;
  /** Something short that stands for each item's content. */
  identify(items: Item[], job: Job): Promise<string[]>;
  /** With no items, it still tells the set how its columns are padded or resized. */
  append(samples: SampleSet, items: Item[], job: Job, augment: boolean): Promise<void>;
}

/** Is told how many more inputs are done. */
export type Tally = (count: number) => void;

export interface Features {
  rows: Float32Array[];
  /** One for each example, if they were asked for. */
  ids: string[];
}

function* chunksOf<T>(all: T[], size: number): Iterable<T[]> {
  for (let first = 0; first < all.length; first += size) yield all.slice(first, first + size);
}

export function featuresColumn(rows: Float32Array[]): ColumnSource {
  const width = rows[0].length;
  function* batches(): ColumnSource['batches'] {
    for (const chunk of chunksOf(rows, 1024)) {
      const values = new Float32Array(chunk.length * width);
      chunk.forEach((row, index) => values.set(row, index * width));
      yield { values, sizes: width };
    }
  }
  const spec = { name: FEATURES_COLUMN, label: 'The features of example', dtype: 'float32' } as const;
  return { spec, count: rows.length, batches: batches() };
}

export class Passes<Item> {
  constructor(
    readonly session: Session,
    readonly reader: Reader<Item>,
  ) {}

  /** The first output of `graph` for each item. */
  async run(graph: Graph, items: Item[], job: Job): Promise<Float32Array[]> {
    if (items.length === 0) return [];
    const samples = job.newSamples();
    await this.reader.append(samples, items, job, false);
    const request = { graph: this.session.program(graph), samples: samples.id, batchSize: this.reader.batchSize };
    const [{ data }] = await this.session.engine.call('predict', [request], { signal: job.signal });
    samples.release();
    const width = data.length / items.length;
    return items.map((_, index) => data.slice(index * width, (index + 1) * width));
  }

  /** The same for inputs, in the call's turn. The first chunk is read at once, since a video's frame does not wait. */
  map(graphOf: () => Graph, inputs: Titled[], signal: AbortSignal | undefined): Promise<Float32Array[]> {
    const [first = [], ...later] = chunksOf(inputs, this.reader.chunkSize);
    const reading = this.reader.read(first, signal);
    reading.catch(ignore);
    return this.session.read(signal, async (job) => {
      const graph = graphOf();
      const rows = await this.run(graph, await reading, job);
      for (const chunk of later) rows.push(...(await this.run(graph, await this.reader.read(chunk, job.signal), job)));
      return rows;
    });
  }

  /** With `known`, an input whose id is there is not computed again, and new ones are added. */
  async features(
    graph: Graph,
    examples: ReadExample[],
    job: Job,
    tally: Tally,
    known?: Map<string, Float32Array>,
  ): Promise<Features> {
    const { reader, session } = this;
    const features: Features = { rows: [], ids: [] };
    for (const chunk of chunksOf(examples, reader.chunkSize)) {
      const items = await reader.read(
        chunk.filter((example) => !example.features),
        job.signal,
      );
      const ids = known ? await reader.identify(items, job) : items.map((_, index) => String(index));
      const rows = known ?? new Map<string, Float32Array>();
      const missing = new Map(ids.flatMap((id, index) => (rows.has(id) ? [] : [[id, items[index]] as const])));
      const computed = await this.run(graph, [...missing.values()], job);
      [...missing.keys()].forEach((id, index) => rows.set(id, computed[index]));

      for (const { features: given } of chunk) {
        const id = given
          ? await session.engine.call('checksum', [new Uint8Array(given.buffer)])
          : (ids.shift() as string);
        features.ids.push(id);
        features.rows.push(given ?? (rows.get(id) as Float32Array));
      }
      tally(chunk.length);
    }
    return features;
  }

  /** Puts the inputs themselves into the engine. Gives their ids too. */
  async load(
    examples: ReadExample[],
    job: Job,
    tally: Tally,
    augment: boolean,
  ): Promise<{ samples: SampleSet; ids: string[] }> {
    const loaded = { samples: job.newSamples(), ids: [] as string[] };
    for (const chunk of chunksOf(examples, this.reader.chunkSize)) {
      const items = await this.reader.read(chunk, job.signal);
      loaded.ids.push(...(await this.reader.identify(items, job)));
      await this.reader.append(loaded.samples, items, job, augment);
      tally(chunk.length);
    }
    return loaded;
  }
}
