import { WT_MAX_RANK } from '#core';
import type { Attributes } from '../../../../graph/spec.js';
import { concatenation, node, ownInput, Tensor } from '../../../../graph/tensor.js';
import { acrossSamples, unsupported } from '../refusals.js';
import { Constant, type ElementType } from './constant.js';
import { checkWithinSample, expanded, isBroadcast, layoutOf, longAxes, reshaped, sharedBatchPlace } from './layout.js';
import { transposed, type Layout } from './layout.js';
import { broadcast, fixed, hasBatch, isFixed, LENGTH, padded, product, range, same, show, withSize } from './size.js';
import type { Shape, Size } from './size.js';

/** Stand-ins for a zero for each sample, and for each token. `finish` makes the real ones from a model's inputs. */
export const SAMPLE_ZERO = ownInput('@zero', []);
export const TOKEN_ZEROS = ownInput('@zeros', []);

/** Beyond this many slices, a product with a matrix of zeros and ones is the smaller graph. */
const MOST_SLICES = 32;

/** A function of an input of whole numbers, token by token. `levels` are its values where that is 0, 1 and 2. */
export interface Mask {
  input: Tensor;
  levels: readonly number[];
}

interface Fields extends Layout {
  type: ElementType;
  tensor: Tensor;
  /** The shape that the graph gives one sample of `tensor`: any that holds the stored sizes. */
  dims: Shape;
  /** False if one tensor serves all the samples, as a weight does. */
  isBatched: boolean;
  mask?: Mask;
}

function reshapeTensor(tensor: Tensor, from: Shape, to: Shape): Tensor {
  if (same(from, to)) return tensor;
  // The op works out one size, and copies others from the same axis of its input.
  const shape = to.map((size, axis) => (isFixed(size) ? size : size === from[axis] ? 0 : -1));
  if (shape.length > WT_MAX_RANK || shape.indexOf(-1) !== shape.lastIndexOf(-1)) {
    throw unsupported(`needs samples of shape ${show(to)}, which has too many axes or open sizes`);
  }
  return node('reshape', [tensor], { shape });
}

/** Graphs are stored as JSON, which has no infinity or NaN, so those are made by division. */
function constant(shape: number[], values: number[]): Tensor {
  if (values.every(Number.isFinite)) return new Tensor({ kind: 'constant', shape, values });
  const dividends = values.map((value) => (Number.isFinite(value) ? value : Math.sign(value) || 0));
  const divisors = values.map((value) => Number(Number.isFinite(value)));
  return node('div', [constant(shape, dividends), constant(shape, divisors)]);
}

/** The one whose order the others take on, so that the least data moves. */
function leaderOf(values: Symbolic[]): Symbolic {
  const rankOf = (value: Symbolic): number => 2 * longAxes(value).length + Number(value.isBatched);
  return values.reduce((best, value) => (rankOf(value) > rankOf(best) ? value : best));
}

/** A tensor that the graph computes, or a weight. */
export class Symbolic implements Fields {
  declare readonly type: ElementType;
  declare readonly tensor: Tensor;
  declare readonly dims: Shape;
  declare readonly isBatched: boolean;
  declare readonly mask?: Mask;
  declare readonly shape: Shape;
  declare readonly stored: Shape;
  declare readonly order: readonly number[];
  declare readonly beforeBatch: Size;

  constructor(fields: Fields) {
    if (fields.shape.includes(0)) throw unsupported('needs a tensor that holds nothing');
    if (fields.shape.filter(hasBatch).length > 1) throw acrossSamples();
    Object.assign(this, fields);
    if (longAxes(this).length !== 1) this.mask = undefined;
  }

  /** One that lies in memory as the file has it. */
  static plain(tensor: Tensor, shape: Shape, isBatched: boolean, type: ElementType = 'float'): Symbolic {
    return new Symbolic({ ...layoutOf(shape), type, tensor, dims: shape, isBatched });
  }

  static constant({ type, shape, numbers }: Constant): Symbolic {
    const dims = shape.filter((size) => size !== 1);
    return Symbolic.plain(constant(dims, numbers), shape, false, type).with({ dims });
  }

  static zeros(size: Size): Symbolic {
    return size === LENGTH
      ? Symbolic.plain(TOKEN_ZEROS, [size], true)
      : Symbolic.constant(Constant.build('float', [size], () => 0));
  }

  static concat(values: Symbolic[], axis: number): Symbolic {
    checkWithinSample(values[0], [axis]);
    const isBatched = values.some((value) => value.isBatched);
    const parts = values.map((value) => (isBatched ? value.unrolled().batched() : value.unrolled()));
    const leader = leaderOf(parts);
    const size = parts.reduce((total, { shape }) => total + fixed(shape[axis]), 0);
    const axes = leader.axesWith([axis]);
    const tensors = parts.map((part) => part.arranged(axes));
    const joined = leader.with({ beforeBatch: sharedBatchPlace(parts) });
    return joined.resized(concatenation(tensors, axes.indexOf(axis)), axes, { [axis]: size });
  }

  get rank(): number {
    return this.shape.length;
  }

  with(changes: Partial<Fields>): Symbolic {
    return new Symbolic({ ...(this as Fields), ...('tensor' in changes && { mask: undefined }), ...changes });
  }

  as(type: ElementType): Symbolic {
    return this.with({ type });
  }

  transpose(axes: readonly number[]): Symbolic {
    return this.with(transposed(this, axes));
  }

  expand(shape: Shape): Symbolic {
    return this.with(expanded(this, shape));
  }

  reshape(shape: Shape): Symbolic {
    const layout = reshaped(this, shape);
    if (layout) return this.with(layout);
    const whole = this.unrolled();
    const order = range(this.rank);
    const axes = longAxes(whole, order);
    return whole.with({ tensor: whole.arranged(axes), dims: whole.sizesOf(axes), order }).reshape(shape);
  }

  /** The axes that a sample needs for an op along `wanted`, in their order in memory. */
  axesWith(wanted: readonly number[]): number[] {
    return this.order.filter((axis) => this.stored[axis] !== 1 || wanted.includes(axis));
  }

  sizesOf(axes: readonly number[]): Size[] {
    return axes.map((axis) => this.stored[axis]);
  }

  /** The graph's tensor with `axes` in this order. They may leave out only short ones. */
  arranged(axes: readonly number[], dims: Shape = this.sizesOf(axes)): Tensor {
    const from = longAxes(this);
    const to = longAxes(this, axes);
    if (same(from, to)) return reshapeTensor(this.tensor, this.dims, dims);
    const source = reshapeTensor(this.tensor, this.dims, this.sizesOf(from));
    const moved = node('permute', [source], { axes: to.map((axis) => from.indexOf(axis)) });
    return reshapeTensor(moved, this.sizesOf(to), dims);
  }

  /** What an op made of `arranged(axes)`. `sizes` has those of the axes that it changed. */
  resized(tensor: Tensor, axes: readonly number[], sizes: Record<number, Size> = {}): Symbolic {
    const [shape, stored] = [this.shape, this.stored].map((old) => old.map((size, axis) => sizes[axis] ?? size));
    const isInOrder = same(this.axesWith(axes), axes);
    const order = isInOrder ? this.order : [...this.order.filter((axis) => !axes.includes(axis)), ...axes];
    return this.with({ tensor, shape, stored, order, dims: axes.map((axis) => stored[axis]) });
  }

  /** The same values, with those that were broadcast along `axes` written out. */
  unrolled(axes = this.order): Symbolic {
    return axes
      .filter((axis) => isBroadcast(this, axis))
      .reduce<Symbolic>((value, axis) => {
        const size = layoutOf(this.shape).stored[axis];
        const zeros = Symbolic.zeros(size).reshape(withSize(padded([], this.rank, 1), axis, size));
        const shape = withSize(zeros.shape, axis, this.shape[axis]);
        return value.binary('add', zeros.with({ shape, beforeBatch: this.beforeBatch }));
      }, this);
  }

  /** The same values, with a copy for each sample. */
  batched(): Symbolic {
    return this.isBatched ? this : this.binary('add', Symbolic.plain(SAMPLE_ZERO, [], true));
  }

  unary(op: string, attributes?: Partial<Attributes>): Symbolic {
    return this.with({ tensor: node(op, [this.tensor], attributes) });
  }

  binary(op: string, other: Symbolic): Symbolic {
    const shape = broadcast(this.shape, other.shape);
    const sides = [this.expand(shape), other.expand(shape)];
    const leader = leaderOf(sides);
    const stored = broadcast(sides[0].stored, sides[1].stored);
    const axes = leader.order.filter((axis) => stored[axis] !== 1);
    const isAlike = same(sides[0].stored, sides[1].stored) && same(longAxes(sides[0]), longAxes(sides[1]));
    const dims = isAlike ? leader.dims : axes.map((axis) => stored[axis]);
    const operands = sides.map((side) => {
      const sizes = isAlike ? dims : side.sizesOf(axes);
      // The op supplies missing axes in front by itself.
      return side.arranged(axes, same(padded(side.dims, sizes.length, 1), sizes) ? side.dims : sizes);
    });
    const isBatched = this.isBatched || other.isBatched;
    const beforeBatch = sharedBatchPlace(sides);
    return leader.with({ type: this.type, tensor: node(op, operands), dims, stored, isBatched, beforeBatch });
  }

  /** Applies an op that works along the last axis, and leaves that one with `size`. */
  alongAxis(axis: number, apply: (rows: Tensor) => Tensor, size = this.shape[axis]): Symbolic {
    checkWithinSample(this, [axis]);
    const whole = this.unrolled([axis]);
    const axes = [...longAxes(whole).filter((each) => each !== axis), axis];
    const isReady =
      same(longAxes(whole), longAxes(whole, axes)) && whole.dims[whole.dims.length - 1] === whole.stored[axis];
    const dims = isReady ? whole.dims : whole.sizesOf(axes);
    const result = whole.resized(apply(whole.arranged(axes, dims)), axes, { [axis]: size });
    return result.with({ dims: withSize(dims, dims.length - 1, size) });
  }

  /** Each of `size` places along `axis` becomes a weighted sum of the old ones. */
  mix(axis: number, size: number, weightOf: (place: number, oldPlace: number) => number): Symbolic {
    const matrix = Constant.build('float', [size, this.shape[axis]], ([row, column]) => weightOf(row, column));
    const weights = constant([...matrix.shape], matrix.numbers);
    return this.alongAxis(axis, (rows) => node('dense', [rows, weights]), size);
  }

  /** A negative `start` counts from the end, as it must where the length is open. */
  slice(axis: number, start: number, count: number): Symbolic {
    checkWithinSample(this, [axis]);
    if (count === this.shape[axis]) return this;
    if (isBroadcast(this, axis)) return this.with({ shape: withSize(this.shape, axis, count) });
    const axes = this.axesWith([axis]);
    const attributes = { axis: axes.indexOf(axis), start, end: start + count || undefined };
    return this.resized(node('slice', [this.arranged(axes)], attributes), axes, { [axis]: count });
  }

  take(axis: number, places: readonly number[]): Symbolic {
    if (places.length === 0) throw unsupported('needs a tensor that holds nothing');
    const startsRun = (at: number): boolean => places[at] !== places[at - 1] + 1 || places[at] === 0;
    const starts = range(places.length).filter(startsRun);
    if (starts.length > MOST_SLICES) return this.mix(axis, places.length, (at, old) => Number(places[at] === old));
    const runs = starts.map((at, run) => this.slice(axis, places[at], (starts[run + 1] ?? places.length) - at));
    return runs.length === 1 ? runs[0] : Symbolic.concat(runs, axis);
  }

  /** The axes stay, with a size of 1. */
  reduce(op: 'sum' | 'mean' | 'max', reduced: readonly number[]): Symbolic {
    checkWithinSample(this, reduced);
    const whole = this.unrolled(reduced);
    const axes = longAxes(whole);
    const [gone, kept] = [true, false].map((isGone) => axes.filter((axis) => reduced.includes(axis) === isGone));
    if (gone.length === 0) return whole;
    const sizes = Object.fromEntries(gone.map((axis) => [axis, 1]));
    if (op !== 'max') {
      const places = gone.map((axis) => axes.indexOf(axis) - axes.length);
      return whole.resized(node(op, [whole.arranged(axes)], { axes: places }), kept, sizes);
    }
    const image = [product(whole.sizesOf(gone)), 1, product(whole.sizesOf(kept))];
    const largest = node('maxPool2d', [whole.arranged([...gone, ...kept], image)], { global: 1 });
    return whole.resized(largest, kept, sizes).with({ dims: withSize(image, 0, 1) });
  }
}
