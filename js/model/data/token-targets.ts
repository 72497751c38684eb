// Targets that each token of a sample has. Padding, and tokens whose label is negative, count for nothing.

import { invalid } from '../../base/errors.js';
import { OPEN, volume } from '../../base/shape.js';
import { FACTOR_COLUMN, maskColumn, type Target } from '../../graph/losses.js';
import type { Batch } from '../../protocol/samples.js';
import type { SampleArray } from './arrays.js';
import { columnOf, WEIGHT_COLUMN } from './dataset.js';
import type { ColumnSource } from './sample-set.js';

const isLeftOut = (label: number): boolean => label < 0 && Number.isInteger(label);

/** The mask hides a token that is left out, but its label must still be one of the model's. */
export function* withLabelsInRange(batches: Iterable<Batch>): Iterable<Batch> {
  for (const { values, sizes } of batches)
    yield { values: values.map((label) => (isLeftOut(label) ? 0 : label)), sizes };
}

function* asFactors(batches: Iterable<Batch>, label: string): Iterable<Batch> {
  let first = 0;
  for (const batch of batches) {
    const at = batch.values.findIndex((factor) => factor < 0);
    if (at >= 0) throw invalid(`${label}[${first + at}] is ${batch.values[at]}, but a weight cannot be negative.`);
    first += batch.values.length;
    yield batch;
  }
}

/** Fills `counts` on the way. */
function* masksOf({ shape, holds }: Target, targets: SampleArray, counts: Float32Array): Iterable<Batch> {
  const width = holds === 'labels' ? 1 : volume(shape.slice(1));
  let sample = 0;
  for (const batch of targets.batches(shape[0] === OPEN)) {
    const values = new Uint8Array(batch.values.length / width);
    const sizes = typeof batch.sizes === 'number' ? batch.sizes / width : batch.sizes.map((size) => size / width);
    for (let at = 0, row = 0; at < values.length; row++, sample++) {
      for (const end = at + (typeof sizes === 'number' ? sizes : sizes[row]); at < end; at++) {
        values[at] = holds === 'labels' && isLeftOut(batch.values[at]) ? 0 : 1;
        counts[sample] += values[at];
      }
    }
    yield { values, sizes };
  }
  if (counts.every((count) => count === 0)) {
    throw invalid(`Every label in ${targets.label} is negative, so no token counts in the loss.`);
  }
}

/** Gives `others` with the columns that say which tokens count. They must be read in their order. */
export function withMask(
  others: ColumnSource[],
  target: Target,
  targets: SampleArray,
  perWeight: boolean,
): ColumnSource[] {
  const { count, label } = targets;
  const counts = new Float32Array(count);
  const mask = columnOf(maskColumn(target), { ...targets, dtype: 'uint8' }, masksOf(target, targets, counts));
  if (!perWeight) return [...others, mask];

  const given = others.find(({ spec }) => spec.name === WEIGHT_COLUMN);
  const factors: ColumnSource = {
    spec: { label, dtype: 'float32', ...given?.spec, name: FACTOR_COLUMN },
    count,
    batches: given
      ? asFactors(given.batches, given.spec.label)
      : [{ values: new Float32Array(count).fill(1), sizes: 1 }],
  };
  const weights: ColumnSource = {
    spec: { name: WEIGHT_COLUMN, label, dtype: 'float32' },
    count,
    batches: [{ values: counts, sizes: 1 }],
  };
  return [...others.filter((column) => column !== given), factors, mask, weights];
}
