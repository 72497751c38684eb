// Training a head alone, on features that are computed once.

import type { ColumnSource } from '../model/data/sample-set.js';
import { DEFAULT_BATCH_SIZE, epochsFor, type Training } from '../model/fit-options.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import { FEATURES_COLUMN, type Head } from './head.js';
import { chunksOf, type Inputs, type Tally } from './inputs.js';

/** An Adam step moves a logit by up to the learning rate times the sum of the features' sizes. This is that product. */
const HEAD_LOGIT_STEP = 0.25;

export function headDefaults(rows: Float32Array[], count = rows.length): Training {
  const sample = rows.slice(0, 256);
  const size =
    sample.reduce((sum, row) => row.reduce((total, value) => total + Math.abs(value), sum), 0) / sample.length;
  // A power of two, so that builds whose features differ in their last bits still agree on the run.
  const learningRate = size > 0 && Number.isFinite(size) ? 2 ** Math.round(Math.log2(HEAD_LOGIT_STEP / size)) : 1e-3;
  return { optimizer: { learningRate }, epochs: epochsFor(count, DEFAULT_BATCH_SIZE, 20, 300) };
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

/** The features of the last `fit`, by input. They hold for as long as the weights under the head stay the same. */
export class FeatureCache {
  #weights = '';
  #rows = new Map<string, Float32Array>();

  /** The features and ids of each group. It forgets all others. */
  async featuresOf(session: Session, head: Head, groups: Inputs[], job: Job, tally: Tally) {
    const body = session.network.weights.filter((name) => !head.weights.includes(name));
    const weights = [...(await job.call('hashWeights', body)).values()].join();
    if (this.#weights !== weights) this.#rows.clear();
    this.#weights = weights;

    const features = [];
    for (const inputs of groups) features.push(await head.features(inputs, job, tally, this.#rows));
    const used = new Set(features.flatMap(({ ids }) => ids));
    for (const id of this.#rows.keys()) if (!used.has(id)) this.#rows.delete(id);
    return features;
  }
}
