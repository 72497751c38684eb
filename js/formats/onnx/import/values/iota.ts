import type { ElementType, Constant } from './constant.js';
import { boundsOf, isFixed, padded, product, same, stridesOf, sum, type Shape, type Size } from './size.js';

/** The value at an index is `first` plus, for each axis, the place on it times its step. */
export interface Formula {
  first: number;
  steps: Shape;
}

/**
 * Like XLA's iota, a tensor that follows from shapes alone, but whose own shape is open: the positions of a
 * sequence, the numbers of a batch's samples, or one value throughout. Without a formula, only its shape can be used.
 */
export class Iota {
  readonly formula?: Formula;

  constructor(
    readonly type: ElementType,
    readonly shape: Shape,
    formula?: Formula,
  ) {
    const steps = formula && padded(formula.steps, shape.length, 0).map((step, axis) => (shape[axis] === 1 ? 0 : step));
    this.formula = steps && { first: formula.first, steps };
  }

  static filled(type: ElementType, shape: Shape, value: number): Iota {
    return new Iota(type, shape, { first: value, steps: [] });
  }

  /** It has a formula if the constant's values follow one. */
  static of(value: Constant | Iota): Iota {
    if (value instanceof Iota) return value;
    const { type, shape, values } = value;
    if (values.length === 0 || !Array.from(values).every(isFixed)) return new Iota(type, shape);
    const { numbers } = value;
    const [first] = numbers;
    const strides = stridesOf(shape) as number[];
    const steps = strides.map((stride, axis) => (shape[axis] > 1 ? numbers[stride] - first : 0));
    const predict = (at: number): number =>
      steps.reduce((total, step, axis) => total + step * (Math.floor(at / strides[axis]) % shape[axis]), first);
    return new Iota(type, shape, numbers.every((each, at) => each === predict(at)) ? { first, steps } : undefined);
  }

  /** Its one value, if it has only one. */
  get uniform(): number | undefined {
    return this.formula?.steps.every((step) => step === 0) ? this.formula.first : undefined;
  }

  /** The least and the most that its values can be. */
  get bounds(): [number, number] {
    if (!this.formula) return [-Infinity, Infinity];
    const { first, steps } = this.formula;
    const falls = steps.some((step) => boundsOf(step)[0] < 0);
    const rises = steps.some((step) => boundsOf(step)[1] > 0);
    return [falls ? -Infinity : first, rises ? Infinity : first];
  }

  /** Whether it counts up by one from its first value, in row-major order. */
  get isConsecutive(): boolean {
    const strides = stridesOf(this.shape);
    return this.formula?.steps.every((step, axis) => this.shape[axis] === 1 || step === strides[axis]) ?? false;
  }

  as(type: ElementType): Iota {
    return new Iota(type, this.shape, this.formula);
  }

  reshape(shape: Shape): Iota {
    const { type, formula, uniform } = this;
    if (uniform !== undefined) return Iota.filled(type, shape, uniform);
    const isLong = (size: Size): boolean => size !== 1;
    if (!formula || !same(shape.filter(isLong), this.shape.filter(isLong))) return new Iota(type, shape);
    const steps = formula.steps.filter((_, axis) => isLong(this.shape[axis]));
    return new Iota(type, shape, { ...formula, steps: shape.map((size) => (isLong(size) && steps.shift()) || 0) });
  }

  transpose(axes: readonly number[]): Iota {
    const { type, shape, formula } = this;
    const moved = (sizes: Shape): Shape => axes.map((axis) => sizes[axis]);
    return new Iota(type, moved(shape), formula && { ...formula, steps: moved(formula.steps) });
  }

  expand(shape: Shape): Iota {
    return new Iota(this.type, shape, this.formula);
  }

  /** Both have the same shape. */
  plus({ formula: other }: Iota): Iota {
    const { type, shape, formula } = this;
    if (!formula || !other) return new Iota(type, shape);
    const steps = formula.steps.map((step, axis) => sum(step, other.steps[axis]));
    const isExact = steps.every((step) => step !== undefined);
    return new Iota(type, shape, isExact ? { first: formula.first + other.first, steps } : undefined);
  }

  times(factor: Size): Iota {
    const { type, shape, formula } = this;
    const first = formula && product([formula.first, factor]);
    if (!formula || first === undefined || !isFixed(first)) return new Iota(type, shape);
    return new Iota(type, shape, { first, steps: formula.steps.map((step) => product([step, factor])) });
  }
}
