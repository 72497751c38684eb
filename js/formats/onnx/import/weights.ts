import { identifier } from '../../../base/options.js';
import type { Weights as WeightValues } from '../../../base/shape.js';
import { weight, type Tensor } from '../../../graph/tensor.js';
import type { Buffers } from './buffers.js';
import { damaged } from './refusals.js';
import type { Constant } from './values/constant.js';
import { Symbolic } from './values/symbolic.js';
import type { Value } from './values/value.js';

/** The weights of one import, with the values that they start from. */
export class Weights {
  /** The names of those that are no parameters. */
  readonly buffers = new Set<string>();
  readonly #initial = new Map<Tensor, { name: string; values: Constant }>();
  readonly #untouched = new Map<Value, Constant>();
  readonly #names = new Set<string>();
  readonly #judge: Buffers;

  constructor(judge: Buffers) {
    this.#judge = judge;
  }

  /** An initializer stays a constant if it is a scalar, holds no real numbers, or is a mask of infinities. */
  add(name: string, values: Constant): Value {
    if (values.type !== 'float' || values.shape.length === 0 || values.values.length === 0) return values;
    for (let at = 0; at < values.values.length; at++) {
      if (Number.isFinite(values.values[at])) continue;
      if (values.numbers.some(Number.isNaN)) throw damaged('holds NaN');
      return values;
    }
    if (this.#judge.has(name, values)) this.buffers.add(name);
    const symbolic = Symbolic.plain(this.#create(name, values), values.shape, false);
    this.#untouched.set(symbolic, values);
    return symbolic;
  }

  /** A running statistic of the layer whose scale is `leader`. Layers may not share one, so a second is renamed. */
  addState(name: string, values: Constant, leader: Tensor, otherName: string): Tensor {
    const isTaken = this.#names.has(name);
    this.#names.add(name);
    return this.#create(isTaken ? otherName : name, values, this.#initial.get(leader)?.name);
  }

  isWeight(tensor: Tensor): boolean {
    return this.#initial.has(tensor);
  }

  /** Undefined unless the value is an initializer itself. */
  initialValueOf(value: Value): Constant | undefined {
    return this.#untouched.get(value);
  }

  /** For those of `tensors` that are weights. */
  valuesOf(tensors: Tensor[]): WeightValues {
    const used = tensors.flatMap((tensor) => this.#initial.get(tensor) ?? []);
    return Object.fromEntries(
      used.map(({ name, values: { values, shape } }) => [name, { data: values as readonly number[], shape }]),
    );
  }

  #create(name: string, values: Constant, follows?: string): Tensor {
    const suffix = identifier(name, 'its name');
    const tensor = weight({ kind: 'weight', name: '' }, { suffix, shape: [...values.shape], follows });
    this.#initial.set(tensor, { name, values });
    return tensor;
  }
}
