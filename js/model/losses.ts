// Adds a loss to a model's graph.

import { invalid, quoteAll } from '../base/errors.js';
import { isRecord, oneOf, type Rule } from '../base/options.js';
import { OPEN, sameShape, showShape, volume, withLength } from '../base/shape.js';
import type { Graph } from '../graph/graph.js';
import { LOSS_NAMES, type Loss, type Losses } from '../graph/losses.js';
import { ops } from '../graph/ops.js';
import { weightsOf } from '../graph/spec.js';
import { node, ownInput, Tensor, tensor } from '../graph/tensor.js';
import type { Batch } from '../protocol/samples.js';
import { suits, type SampleArray, type SampleForm } from './data/arrays.js';
import { columnOf, sequencesOf, type Examples, type Sequences } from './data/dataset.js';
import type { ColumnSource } from './data/sample-set.js';
import { TokenMask, withLabelsInRange } from './data/token-targets.js';
import type { Prepared } from './fit.js';
import type { Session } from './session.js';

const oneLoss: Rule<Loss> = (value, name) =>
  typeof value === 'function' ? (value as Loss) : oneOf(...LOSS_NAMES)(value, name);

export const losses: Rule<Losses> = (value, name) =>
  isRecord(value)
    ? Object.fromEntries(
        Object.entries(value).map(([output, each]) => [output, oneLoss(each, `${name} for "${output}"`)]),
      )
    : oneLoss(value, name);

interface Target {
  column: string;
  shape: number[];
  /** Class indices, numbers from 0 to 1, or any numbers. */
  holds: 'labels' | 'probabilities' | 'numbers';
}

/** One output's part in the loss. */
export interface Term {
  output: string;
  loss: Loss;
  weight: number;
  outputShape: number[];
}

export function termsOf(graph: Graph, shapes: number[][], given: Losses, weights: Record<string, number> = {}): Term[] {
  const names = graph.outputs.map(({ name }) => name);
  const byOutput = new Map(typeof given === 'object' ? Object.entries(given) : names.map((name) => [name, given]));
  const unknown = [...byOutput.keys(), ...Object.keys(weights)].find((name) => !names.includes(name));
  if (unknown !== undefined || byOutput.size === 0) {
    throw invalid(
      `The loss must name outputs of the model, which are ${quoteAll(names)}, and not ${quoteAll([unknown ?? ''])}.`,
    );
  }
  const weightOf = new Map(Object.entries(weights));
  return names.flatMap((output, index) => {
    const loss = byOutput.get(output);
    return loss ? [{ output, loss, weight: weightOf.get(output) ?? 1, outputShape: shapes[index] }] : [];
  });
}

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

/** A cross-entropy includes the softmax or sigmoid, so the model's own is left out, even from before a reshape. */
function logitsOf(output: Tensor, loss: 'crossEntropy' | 'binaryCrossEntropy'): Tensor {
  const { definition } = output;
  if (definition.kind !== 'node') return output;
  if (definition.op === 'reshape' || definition.op === 'permute') {
    const logits = logitsOf(definition.inputs[0], loss);
    return logits === definition.inputs[0] ? output : new Tensor({ ...definition, inputs: [logits] });
  }
  if (definition.op !== 'softmax' && definition.op !== 'sigmoid') return output;
  const suited = definition.op === 'softmax' ? 'crossEntropy' : 'binaryCrossEntropy';
  if (loss !== suited) throw invalid(`The model ends in a ${definition.op}, which goes with ${suited}, not ${loss}.`);
  return definition.inputs[0];
}

/** From this many classes on, a sequence's logits are computed in chunks and never all held, so none is matched. */
const LARGE_VOCABULARY = 4096;

/** The hidden states and the table whose product `logits` is, if it is no more than that. */
function factorsOf({ definition }: Tensor): Tensor[] | undefined {
  if (definition.kind !== 'node' || definition.op !== 'dense' || definition.attributes.transposed) return undefined;
  return definition.inputs.length === 2 ? definition.inputs : undefined;
}

function isPerToken({ loss }: Term, { shape, holds }: Target): boolean {
  return typeof loss !== 'function' && (shape[0] === OPEN || (holds === 'labels' && shape.length > 0));
}

interface Measure {
  loss: Tensor;
  accuracy?: Tensor;
}

function measure(
  graph: Graph,
  { loss, outputShape }: Term,
  output: Tensor,
  target: Tensor,
  hasTokenLabels: boolean,
): Measure {
  if (typeof loss === 'function') return { loss: tensor(loss(output, target), 'The result of the loss function') };
  if (loss === 'crossEntropy' || loss === 'binaryCrossEntropy') {
    const logits = logitsOf(output, loss);
    // An error about a label then names the layer whose units it counts.
    const owner = { kind: loss, name: graph.layerOf(logits) };
    const factors = hasTokenLabels && outputShape[outputShape.length - 1] >= LARGE_VOCABULARY && factorsOf(logits);
    if (factors) return { loss: node('vocabularyCrossEntropy', [...factors, target], {}, owner) };
    const match = loss === 'crossEntropy' ? 'classMatch' : 'binaryMatch';
    return { loss: node(loss, [logits, target], {}, owner), accuracy: node(match, [logits, target], {}, owner) };
  }
  return { loss: distance(loss, output, target) };
}

/** @internal */
export function distance(loss: 'mse' | 'mae' | 'huber', output: Tensor, target: Tensor): Tensor {
  const error = ops.sub(output, target);
  return loss === 'huber' ? node('huber', [error], { alpha: 1 }) : loss === 'mse' ? ops.square(error) : ops.abs(error);
}

function scaled(x: Tensor, factor: number): Tensor {
  return factor === 1 ? x : ops.mul(x, factor);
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
    const [wanted, length] = [inputs.lengthOf(sample), targets.lengthOf(sample)];
    if (length !== wanted) {
      throw invalid(
        `${targets.label}[${sample}] has a length of ${length}, but ${inputs.label}[${sample}] has ${wanted}.`,
      );
    }
  }
}

function checkWeights(model: Graph, withLoss: Graph): void {
  const own = new Set(weightsOf(model.spec).map(({ name }) => name));
  const foreign = weightsOf(withLoss.spec).find(({ name }) => !own.has(name));
  if (foreign) {
    throw invalid(
      `The loss uses the weight "${foreign.name}", which is not one of the model's. Make its layer lead to an output.`,
    );
  }
}

/** A model's graph with a loss at its end, for targets in the form that `examples` have. */
export class Objective {
  /** Its outputs are each sample's loss and, if there is one, its accuracy. */
  readonly graph: Graph;
  /** The model and its loss as the caller gave them. It is never run, and does not change with how losses are built. */
  readonly definition: Graph;
  readonly targets: Target[];
  readonly #terms: Term[];
  /** For each target that has a value for each token. */
  readonly #masks: (TokenMask | undefined)[];

  constructor(model: Graph, terms: Term[], examples: Forms) {
    this.#terms = terms;
    this.targets = terms.map((term) => targetOf(term, examples));
    const inputs = this.targets.map(({ column, shape, holds }) =>
      ownInput(column, shape, holds === 'labels' ? 'int32' : 'float32'),
    );
    const predicted = terms.map(({ output }) => model.outputs.find(({ name }) => name === output)?.tensor as Tensor);
    const masks = (this.#masks = this.targets.map((target, index) =>
      isPerToken(terms[index], target) ? new TokenMask(target, terms.length === 1) : undefined,
    ));
    const measures = terms.map((term, index) =>
      measure(model, term, predicted[index], inputs[index], !!masks[index] && this.targets[index].holds === 'labels'),
    );
    const meanOf = (values: Tensor, index: number): Tensor => {
      const { loss, outputShape } = terms[index];
      return masks[index]?.mean(values, outputShape.length - Number(loss === 'crossEntropy')) ?? ops.mean(values);
    };

    const sum = measures.map((each, index) => scaled(meanOf(each.loss, index), terms[index].weight)).reduce(ops.add);
    const loss = masks[0]?.weigh(sum) ?? sum;
    const accuracies = measures.flatMap(({ accuracy }, index) => (accuracy ? [meanOf(accuracy, index)] : []));
    const outputs = [{ name: 'loss', tensor: loss }];
    if (accuracies.length > 0) {
      outputs.push({ name: 'accuracy', tensor: scaled(accuracies.reduce(ops.add), 1 / accuracies.length) });
    }
    this.graph = model.derive([...model.inputs, ...inputs, ...masks.flatMap((mask) => mask?.inputs ?? [])], outputs);
    checkWeights(model, this.graph);

    const named = terms.map(({ loss, weight }, index) =>
      typeof loss === 'function'
        ? node('loss:custom', [measures[index].loss], { weight })
        : node(`loss:${loss}`, [predicted[index]], { weight }),
    );
    this.definition = model.derive([...model.inputs, ...inputs], [{ tensor: node('losses', named) }]);
  }

  get hasAccuracy(): boolean {
    return this.graph.outputs.length > 1;
  }

  /** Whether a batch's loss is divided by the sum of its samples' weights, which are then their numbers of tokens. */
  get perWeight(): boolean {
    return this.#masks[0]?.weighsSamples ?? false;
  }

  forRun(session: Session): Pick<Prepared, 'graph' | 'definition' | 'hasAccuracy' | 'perWeight'> {
    const { graph, definition, hasAccuracy, perWeight } = this;
    return { graph: session.program(graph), definition: session.program(definition), hasAccuracy, perWeight };
  }

  /** All the columns that the graph takes. */
  columns(examples: Examples): ColumnSource[] {
    const targets = this.targets.map(({ column, shape, holds }, index) => {
      const term = this.#terms[index];
      const array = examples.targets.get(term.output) as SampleArray;
      if (!sameShape(targetOf(term, examples).shape, shape)) {
        throw invalid(`${array.label} has samples of shape ${showShape(array.shape)}, but must have the form of y.`);
      }
      if (shape[0] === OPEN && examples.sequences)
        checkLengths(examples.sequences, sequencesOf(array, shape), array.count);
      const batches = array.batches(shape[0] === OPEN);
      if (holds === 'labels' && this.#masks[index]) return columnOf(column, array, withLabelsInRange(batches));
      return columnOf(column, array, holds === 'probabilities' ? asProbabilities(batches, array.label) : batches);
    });
    return this.#masks.reduce(
      (columns, mask, index) =>
        mask?.addColumns(columns, examples.targets.get(this.#terms[index].output) as SampleArray) ?? columns,
      [...examples.columns, ...targets],
    );
  }

  /** `given` is keyed by class index. As in PyTorch, a batch's cross-entropy with labels is then a weighted mean. */
  weighClasses(given: Map<number, number>): { classWeight: { column: string; weights: number[] }; perWeight: boolean } {
    const [{ loss, outputShape }, ...others] = this.#terms;
    const [{ column, holds }] = this.targets;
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
}
