import { volume } from '../../../../base/shape.js';
import { fixed, isFixed, padded, range, withSize, type Shape, type Size } from './size.js';

/** The graph holds all three as float32. */
export type ElementType = 'float' | 'int' | 'bool';

/** A tensor whose values the file fixes: a constant, or the result of arithmetic on shapes. */
export class Constant {
  constructor(
    readonly type: ElementType,
    readonly shape: readonly number[],
    readonly values: ArrayLike<Size>,
  ) {}

  static scalar(value: Size, type: ElementType = 'float'): Constant {
    return new Constant(type, [], [value]);
  }

  static build(type: ElementType, shape: Shape, valueAt: (index: readonly number[]) => Size): Constant {
    const sizes = shape.map(fixed);
    const index = sizes.map(() => 0);
    const values = range(volume(sizes)).map(() => {
      const value = valueAt(index);
      for (let axis = sizes.length - 1; axis >= 0 && ++index[axis] === sizes[axis]; axis--) index[axis] = 0;
      return value;
    });
    return new Constant(type, sizes, values);
  }

  get numbers(): number[] {
    return Array.from(this.values, fixed);
  }

  /** Its one number, if it has only one. */
  get uniform(): number | undefined {
    const { values } = this;
    for (let at = 1; at < values.length; at++) if (values[at] !== values[0]) return undefined;
    return values.length > 0 && isFixed(values[0]) ? values[0] : undefined;
  }

  /** `index` may be that of a tensor to which this one is broadcast. */
  at(index: readonly number[]): Size {
    const skipped = index.length - this.shape.length;
    return this.values[this.shape.reduce((at, size, axis) => at * size + (index[skipped + axis] % size), 0)];
  }

  as(type: ElementType): Constant {
    return new Constant(type, this.shape, this.values);
  }

  reshape(shape: Shape): Constant {
    return new Constant(this.type, shape.map(fixed), this.values);
  }

  transpose(axes: readonly number[]): Constant {
    const shape = axes.map((axis) => this.shape[axis]);
    return Constant.build(this.type, shape, (index) => this.at(index.map((_, axis) => index[axes.indexOf(axis)])));
  }

  expand(shape: Shape): Constant {
    return Constant.build(this.type, padded(shape, this.shape.length, 1), (index) => this.at(index));
  }

  take(axis: number, places: readonly number[]): Constant {
    return Constant.build(this.type, withSize(this.shape, axis, places.length), (index) =>
      this.at(index.map((place, each) => (each === axis ? places[place] : place))),
    );
  }
}
