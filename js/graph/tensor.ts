// Symbolic tensors: the values of a graph before they have names and places.

import { WT_MAX_INPUTS } from '#core';
import { describe, invalid } from '../base/errors.js';
import { oneOf, readOptions, required } from '../base/options.js';
import { inputName, inputShape, type Attributes, type ConstantSpec, type InputSpec, type WeightSpec } from './spec.js';

/** A layer, op or input. Without a name of its own it is numbered within its model, as in `dense_2`. */
export interface Owner {
  kind: string;
  name?: string;
}

export interface WeightDefinition extends Omit<WeightSpec, 'kind' | 'name'> {
  /** Added to the owner's name to make the weight's, and also the name in `follows`. */
  suffix: string;
}

export type Definition =
  | ({ owner: Owner } & Omit<InputSpec, 'name'>)
  | ({ kind: 'weight'; owner: Owner } & WeightDefinition)
  | ConstantSpec
  | { kind: 'node'; owner: Owner; op: string; inputs: Tensor[]; attributes: Attributes };

/** A value in a model's graph. It holds no numbers: layers and ops describe the graph, and the engine runs it. */
export class Tensor {
  declare private readonly isTensor: true;
  /** @internal */
  readonly definition: Definition;

  /** @internal */
  constructor(definition: Definition) {
    this.definition = definition;
  }
}

export function tensor(value: unknown, name: string): Tensor {
  if (value instanceof Tensor) return value;
  throw invalid(`${name} must be a tensor, from input(), a layer or an op, but it is ${describe(value)}.`);
}

/** @internal */
export function node(op: string, inputs: Tensor[], attributes: Partial<Attributes> = {}, owner?: Owner): Tensor {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return new Tensor({
    kind: 'node',
    owner: owner ?? { kind: op },
    op,
    inputs,
    attributes: Object.fromEntries(given) as Attributes,
  });
}

/** @internal */
export function weight(owner: Owner, definition: WeightDefinition): Tensor {
  return new Tensor({ kind: 'weight', owner, ...definition });
}

/** @internal */
export function concatenation(parts: Tensor[], axis: number | undefined, owner: Owner = { kind: 'concat' }): Tensor {
  const rest = [...parts];
  while (rest.length > 1) rest.unshift(node('concat', rest.splice(0, WT_MAX_INPUTS), { axis }, owner));
  return rest[0];
}

export interface InputOptions {
  name?: string;
  /** Of one sample. A first size of `null` takes sequences of any length. */
  shape: readonly (number | null)[];
  /** An input that feeds an embedding is `int32` without saying so. */
  dtype?: 'float32' | 'int32';
}

/** Where data enters a model. */
export function input(options: InputOptions): Tensor {
  const rules = { name: inputName, shape: inputShape, dtype: oneOf('float32', 'int32') };
  const { name, shape, dtype = 'float32' } = readOptions(options, rules, 'input');
  return new Tensor({ kind: 'input', owner: { kind: 'input', name }, shape: required(shape, 'shape', 'input'), dtype });
}

/** An input of the library's own, such as a loss's labels. Its name starts with "@", which no user's can. @internal */
export function ownInput(name: string, shape: number[], dtype: InputSpec['dtype'] = 'float32'): Tensor {
  return new Tensor({ kind: 'input', owner: { kind: 'input', name }, shape, dtype });
}

export type Tensors = Tensor | readonly Tensor[] | Record<string, Tensor>;
