// Works out what a loss is to take from the form of the caller's targets, and makes the columns that feed it.

import { invalid } from '../../base/errors.js';
import { OPEN, sameShape, showShape, volume, withLength } from '../../base/shape.js';
import type { Graph } from '../../graph/graph.js';
import { isPerToken, LossGraph, type Target, type Term } from '../../graph/losses.js';
import type { Batch } from '../../protocol/samples.js';
import { suits, type SampleArray, type SampleForm } from './arrays.js';
import { columnOf, sequencesOf, type Examples, type Sequences } from './dataset.js';
import type { ColumnSource } from './sample-set.js';
import { withLabelsInRange, withMask } from './token-targets.js';

/** What the targets of some examples look like. */
export interface Forms {
  targets: ReadonlyMap<string, SampleForm>;
  sequences?: Sequences;
}

/** Class indices for a cross-entropy, and otherwise the shape of the output. */
export function usualForms(terms: Term[], length: number): Forms {
  const targets = terms.map(({ output, loss, outputShape }): [string, SampleForm] => {
    const shape = withLength(loss === 'crossEntropy' ? outputShape.slice(0, -1) : outputShape, length);
    return [output, { label: 'y', shape, hasShape: true }];
  });
  return { targets: new Map(targets), sequences: { label: 'x', lengthOf: () => length } };
}

/** The form of the target follows from the loss and from the size of the data. */
function targetOf({ output, loss, outputShape: shape }: Term, examples: Forms): Target {
  const array = examples.targets.get(output) as SampleForm;
  const length = examples.sequences?.lengthOf(0) ?? 1;
  const column = `@target:${output}`;
  const fits = (wanted: number[]): boolean => suits(array, withLength(wanted, length));
  const has = `${array.label} has samples of shape ${showShape(array.shape)}, but the output "${output}" has ${showShape(shape)}`;
  if (loss === 'crossEntropy') {
    if (volume(shape.slice(-1)) === 1) {
      throw invalid(
        `The output "${output}" has one unit, and crossEntropy needs one for each class. Use binaryCrossEntropy.`,
      );
    }
    if (fits(shape.slice(0, -1))) return { column, shape: shape.slice(0, -1), holds: 'labels' };
    if (fits(shape)) return { column, shape, holds: 'probabilities' };
    throw invalid(`${has}. crossEntropy takes a class index, or a distribution of that shape.`);
  }
  if (fits(shape)) return { column, shape, holds: loss === 'binaryCrossEntropy' ? 'probabilities' : 'numbers' };
  if (typeof loss === 'function') return { column, shape: array.shape, holds: 'numbers' };
  throw invalid(`${has}. For ${loss} they must be the same.`);
}

/** The loss for targets in the form that `examples` have. */
export function lossFor(model: Graph, terms: Term[], examples: Forms): LossGraph {
  const targets = terms.map((term) => targetOf(term, examples));
  return new LossGraph(model, terms, targets);
}

function* asProbabilities(batches: Iterable<Batch>, label: string): Iterable<Batch> {
  let sample = 0;
  for (const batch of batches) {
    const { values, sizes } = batch;
    for (let at = 0, row = 0; at < values.length; row++, sample++) {
      for (const end = at + (typeof sizes === 'number' ? sizes : sizes[row]); at < end; at++) {
        if (values[at] < 0 || (values[at] > 1 && values[at] !== Infinity)) {
          throw invalid(`${label}[${sample}] has ${values[at]}, but this loss takes targets from 0 to 1.`);
        }
      }
    }
    yield batch;
  }
}

function checkLengths(inputs: Sequences, targets: Sequences, count: number): void {
  for (let sample = 0; sample < count; sample++) {
    const wanted = inputs.lengthOf(sample);
    const length = targets.lengthOf(sample);
    if (length !== wanted) {
      throw invalid(
        `${targets.label}[${sample}] has a length of ${length}, but ${inputs.label}[${sample}] has ${wanted}.`,
      );
    }
  }
}

/** All the columns that the loss's graph takes. */
export function columnsFor({ terms, targets, perWeight }: LossGraph, examples: Examples): ColumnSource[] {
  const arrays = terms.map(({ output }) => examples.targets.get(output) as SampleArray);
  const own = targets.map((target, index) => {
    const { column, shape, holds } = target;
    const array = arrays[index];
    if (!sameShape(targetOf(terms[index], examples).shape, shape)) {
      throw invalid(`${array.label} has samples of shape ${showShape(array.shape)}, but must have the form of y.`);
    }
    if (shape[0] === OPEN && examples.sequences)
      checkLengths(examples.sequences, sequencesOf(array, shape), array.count);
    const batches = array.batches(shape[0] === OPEN);
    if (holds === 'probabilities') return columnOf(column, array, asProbabilities(batches, array.label));
    return columnOf(column, array, holds === 'labels' && shape.length > 0 ? withLabelsInRange(batches) : batches);
  });
  return targets.reduce(
    (columns, target, index) =>
      isPerToken(terms[index], target) ? withMask(columns, target, arrays[index], perWeight) : columns,
    [...examples.columns, ...own],
  );
}

/** `given` is keyed by class index. As in PyTorch, a batch's cross-entropy with labels is then a weighted mean. */
export function weighClasses({ terms, targets }: LossGraph, given: Map<number, number>) {
  const [{ loss, outputShape }, ...others] = terms;
  const [{ column, holds }] = targets;
  const classes = loss === 'crossEntropy' ? outputShape[0] : 2;
  const isClassifier =
    loss === 'crossEntropy' ? outputShape.length === 1 : loss === 'binaryCrossEntropy' && volume(outputShape) === 1;
  if (others.length > 0 || !isClassifier) {
    throw invalid('classWeight needs a cross-entropy with one class for each sample. Use sampleWeight otherwise.');
  }
  const beyond = [...given.keys()].find((label) => label >= classes);
  if (beyond !== undefined)
    throw invalid(`classWeight has the class ${beyond}, but they run from 0 to ${classes - 1}.`);
  const weights = Array.from({ length: classes }, (_, label) => given.get(label) ?? 1);
  return { classWeight: { column, weights }, perWeight: holds === 'labels' };
}
