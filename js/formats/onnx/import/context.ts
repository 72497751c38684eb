import { describe } from '../../../base/errors.js';
import { ATTRIBUTE_TYPES, type AttributeMessage, type NodeMessage } from '../messages.js';
import { damaged, unsupported } from './refusals.js';
import { decodeTensor } from './tensors.js';
import { Constant } from './values/constant.js';
import { fixed, type Size } from './values/size.js';
import type { Symbolic } from './values/symbolic.js';
import { toSymbolic, type Value } from './values/value.js';
import type { Weights } from './weights.js';

/** Gives a node's outputs, from its first. Those that it leaves out cannot be used. */
export type Lowering = (ctx: NodeContext) => Value | Value[];

/** These say how exactly to compute, or repeat what shapes say. */
const HINTS = ['stash_type', 'saturate', 'round_mode', 'storage_order', 'kernel_shape'];

/** What a lowering may ask of the file around its node. */
export interface FileContext {
  opset: number;
  weights: Weights;
  /** Whether anything uses the tensor of this name. */
  isUsed(name: string): boolean;
  /** The node that made a value. */
  originOf(value: Value | undefined): NodeContext | undefined;
  /** The batch of a file that was exported for one size. */
  fixedBatch?: number;
}

/** One node of the file, with the values of its inputs. */
export class NodeContext {
  readonly #unread: Set<string>;

  constructor(
    readonly node: NodeMessage,
    /** An input that is left out is undefined. */
    readonly inputs: readonly (Value | undefined)[],
    readonly file: FileContext,
  ) {
    this.#unread = new Set(node.attributes.map(({ name = '' }) => name).filter((name) => !HINTS.includes(name)));
  }

  get op(): string {
    return this.node.opType ?? '';
  }

  /** All the inputs, none of which may be left out. */
  get values(): Value[] {
    return [this.value(0), ...this.inputs.slice(1).map((_, at) => this.value(at + 1))];
  }

  value(at: number): Value {
    const value = this.inputs[at];
    if (!value) throw damaged(`lacks its input ${at + 1}`);
    return value;
  }

  symbolic(at: number): Symbolic {
    return toSymbolic(this.value(at));
  }

  /** An input that is a setting, such as a shape. */
  constant(at: number): Constant {
    const value = this.value(at);
    const constant = value instanceof Constant ? value : this.file.weights.initialValueOf(value);
    if (constant) return constant;
    throw unsupported(`needs a constant for ${describe(this.node.inputs[at])}, which depends on the model's inputs`);
  }

  int(name: string, fallback?: number): number {
    return this.#read(name, 'int', ({ int = 0 }) => int) ?? required(name, fallback);
  }

  float(name: string, fallback: number): number {
    return this.#read(name, 'float', ({ float = 0 }) => float) ?? fallback;
  }

  ints(name: string): number[] | undefined {
    return this.#read(name, 'ints', ({ ints }) => ints);
  }

  floats(name: string): number[] | undefined {
    return this.#read(name, 'floats', ({ floats }) => floats);
  }

  tensor(name: string): Constant | undefined {
    return this.#read(name, 'tensor', ({ tensor }) => decodeTensor(required(name, tensor)));
  }

  /** The first of the choices is the default. */
  choice<const T extends string>(name: string, ...choices: T[]): T {
    const text = this.#read(name, 'text', ({ text = '' }) => text) ?? choices[0];
    if (choices.includes(text as T)) return text as T;
    throw unsupported(`has ${describe(text)} as its ${name}, which we lack`);
  }

  has(name: string): boolean {
    return this.node.attributes.some((attribute) => attribute.name === name);
  }

  /** A list that older opsets have as the attribute `name`, and later ones as input `at`. */
  sizes(name: string, at: number): Size[] | undefined {
    return this.inputs[at] ? Array.from(this.constant(at).values) : this.ints(name);
  }

  list(name: string, at: number): number[] | undefined {
    return this.sizes(name, at)?.map(fixed);
  }

  /** The same for one real number. */
  number(name: string, at: number, fallback: number): number {
    return this.inputs[at] ? required(name, this.constant(at).numbers[0]) : this.float(name, fallback);
  }

  /** An attribute that no lowering has asked for may change what the op means. */
  checkAllRead(): void {
    for (const name of this.#unread) throw unsupported(`has the attribute ${describe(name)}, which we lack`);
  }

  #read<T>(name: string, type: keyof typeof ATTRIBUTE_TYPES, get: (attribute: AttributeMessage) => T): T | undefined {
    const attribute = this.node.attributes.find((each) => each.name === name);
    if (attribute && attribute.type !== ATTRIBUTE_TYPES[type]) throw damaged(`has the wrong type of ${name}`);
    this.#unread.delete(name);
    return attribute && get(attribute);
  }
}

export function required<T>(name: string, value: T | undefined): T {
  if (value === undefined) throw damaged(`lacks its ${name}`);
  return value;
}

/** Axes may count from the end. */
export function axisIn(rank: number, axis: number): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) throw damaged(`names axis ${axis} of ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

export function axesIn(rank: number, given: readonly number[]): number[] {
  const axes = given.map((axis) => axisIn(rank, axis));
  if (new Set(axes).size < axes.length) throw damaged('names an axis twice');
  return axes;
}

export function expectRank({ shape }: Value, least: number, most = Infinity): void {
  if (shape.length < least || shape.length > most) throw damaged(`cannot take a tensor of ${shape.length} axes`);
}
