// Targets that each token of a sample has. Padding, and tokens whose label is negative, count for nothing.

import { invalid } from '../../base/errors.js';
import { OPEN, volume } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import { ownInput, type Tensor } from '../../graph/tensor.js';
import type { Batch } from '../../protocol/samples.js';
import type { SampleArray } from './arrays.js';
import { columnOf, WEIGHT_COLUMN } from './dataset.js';
import type { ColumnSource } from './sample-set.js';

const FACTOR_COLUMN = '@factor';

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

/** Which tokens of one target count. */
export class TokenMask {
  /** What it adds to the graph's inputs. */
  readonly inputs: Tensor[];
  readonly #name: string;
  readonly #shape: number[];
  readonly #holdsLabels: boolean;

  /**
   * If it `weighsSamples`, each sample weighs as much as it has tokens, so that a batch's loss is the mean over all its
   * tokens, as in PyTorch. That takes the weight column, which only a lone target can have.
   */
  constructor(
    { column, shape, holds }: { column: string; shape: number[]; holds: string },
    readonly weighsSamples: boolean,
  ) {
    this.#name = `${column}:mask`;
    this.#shape = shape;
    this.#holdsLabels = holds === 'labels';
    this.inputs = [ownInput(this.#name, this.#holdsLabels ? shape : [OPEN])];
    if (weighsSamples) this.inputs.push(ownInput(FACTOR_COLUMN, []));
  }

  /** The mean over the tokens that count, of a tensor with `rank` axes that has values for each token. */
  mean(values: Tensor, rank: number): Tensor {
    const [mask] = this.inputs;
    const inner = Array.from({ length: this.#holdsLabels ? 0 : rank - 1 }, (_, axis) => axis + 2);
    const perToken = inner.length > 0 ? ops.mean(values, inner) : values;
    return ops.div(ops.sum(ops.mul(perToken, mask)), ops.maximum(ops.sum(mask), 1));
  }

  /** Applies the caller's `sampleWeight`, if the core no longer does. */
  weigh(loss: Tensor): Tensor {
    return this.weighsSamples ? ops.mul(loss, this.inputs[1]) : loss;
  }

  /** Gives `others` with the columns for its own inputs. They must be read in their order. */
  addColumns(others: ColumnSource[], targets: SampleArray): ColumnSource[] {
    const { count, label } = targets;
    const counts = new Float32Array(count);
    const mask = columnOf(this.#name, { ...targets, dtype: 'uint8' }, this.#masks(targets, counts));
    if (!this.weighsSamples) return [...others, mask];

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

  /** Fills `counts` on the way. */
  *#masks(targets: SampleArray, counts: Float32Array): Iterable<Batch> {
    const width = this.#holdsLabels ? 1 : volume(this.#shape.slice(1));
    let sample = 0;
    for (const batch of targets.batches(this.#shape[0] === OPEN)) {
      const values = new Uint8Array(batch.values.length / width);
      const sizes = typeof batch.sizes === 'number' ? batch.sizes / width : batch.sizes.map((size) => size / width);
      for (let at = 0, row = 0; at < values.length; row++, sample++) {
        for (const end = at + (typeof sizes === 'number' ? sizes : sizes[row]); at < end; at++) {
          values[at] = this.#holdsLabels && isLeftOut(batch.values[at]) ? 0 : 1;
          counts[sample] += values[at];
        }
      }
      yield { values, sizes };
    }
    if (counts.every((count) => count === 0)) {
      throw invalid(`Every label in ${targets.label} is negative, so no token counts in the loss.`);
    }
  }
}
