// Where the values of one of the file's tensors lie in one of the graph's.
//
// The file's batch is an axis like any other, its images are channels-first, and it transposes and broadcasts freely.
// Such changes only alter a layout, as they do an array's strides in NumPy, and nothing moves until an op needs its
// input in another order. So no permute is left between convolutions, or around attention.

import { acrossSamples } from '../refusals.js';
import { hasBatch, padded, perSample, product, quotient, range, type Shape, type Size } from './size.js';

export interface Layout {
  /** As the file has it. */
  shape: Shape;
  /** How much of each axis a sample holds in memory. It is 1 along a plain batch, and where a value is broadcast. */
  stored: Shape;
  /** The axes in memory, outermost first. */
  order: readonly number[];
  /** An axis of `length * batch` may be either [batch, length] or [length, batch]. This is the size before the batch. */
  beforeBatch: Size;
}

export function layoutOf(shape: Shape, order = range(shape.length), beforeBatch: Size = 1): Layout {
  return { shape, stored: shape.map(perSample), order, beforeBatch };
}

/** Those of `axes` whose place in memory matters. */
export const longAxes = ({ stored, order }: Layout, axes = order): number[] => axes.filter((at) => stored[at] !== 1);

export const isBroadcast = ({ shape, stored }: Layout, axis: number): boolean =>
  stored[axis] !== perSample(shape[axis]);

export function transposed({ shape, stored, order, beforeBatch }: Layout, axes: readonly number[]): Layout {
  return {
    shape: axes.map((axis) => shape[axis]),
    stored: axes.map((axis) => stored[axis]),
    order: order.map((axis) => axes.indexOf(axis)),
    beforeBatch,
  };
}

export function expanded({ stored, order, beforeBatch }: Layout, shape: Shape): Layout {
  const added = shape.length - stored.length;
  const moved = order.map((axis) => axis + added);
  return { shape, stored: padded(stored, shape.length, 1), order: [...range(added), ...moved], beforeBatch };
}

function placeBatch({ shape: from, beforeBatch }: Layout, to: Shape): Size {
  const source = from.findIndex(hasBatch);
  const target = to.findIndex(hasBatch);
  if (target < 0) return 1;
  const before = quotient(product([...from.slice(0, source), beforeBatch]), product(to.slice(0, target)));
  if (before === undefined || quotient(perSample(to[target]), before) === undefined) {
    throw acrossSamples();
  }
  return before;
}

/** Splits the long axes of two shapes of one volume into the shortest runs whose volumes agree. */
function matchAxes(from: Shape, to: Shape): [number[], number[]][] {
  const endsOf = (shape: Shape): Shape => shape.map((_, axis) => product(shape.slice(0, axis + 1)));
  const cuts = [...new Set(endsOf(from))].filter((end) => end !== 1 && endsOf(to).includes(end));
  const runOf = (shape: Shape, run: number): number[] => {
    const [before, last] = [run - 1, run].map((at) => endsOf(shape).indexOf(cuts[at]));
    return range(last - before, before + 1).filter((axis) => shape[axis] !== 1);
  };
  return cuts.map((_, run) => [runOf(from, run), runOf(to, run)]);
}

/** Undefined if the values would have to move: when axes are joined that are apart in memory, or partly broadcast. */
export function reshaped(layout: Layout, shape: Shape): Layout | undefined {
  const beforeBatch = placeBatch(layout, shape);
  const stored = shape.map(perSample);
  const inMemory = longAxes(layout);
  const moved: number[][] = inMemory.map(() => []);
  for (const [sources, targets] of matchAxes(layout.shape.map(perSample), stored)) {
    const first = inMemory.indexOf(sources[0]);
    if (sources.every((axis) => isBroadcast(layout, axis))) targets.forEach((axis) => (stored[axis] = 1));
    else if (first >= 0 && sources.every((axis, at) => inMemory[first + at] === axis)) moved[first] = targets;
    else return undefined;
  }
  const short = range(shape.length).filter((axis) => stored[axis] === 1);
  return { shape, stored, order: [...short, ...moved.flat()], beforeBatch };
}

/** Ops that work along an axis see one sample at a time. */
export function checkWithinSample({ shape }: Pick<Layout, 'shape'>, axes: readonly number[]): void {
  if (axes.some((axis) => hasBatch(shape[axis]))) throw acrossSamples();
}

/** The `beforeBatch` of tensors that are combined place by place. */
export function sharedBatchPlace(layouts: Layout[]): Size {
  const merged = layouts.filter(({ shape, stored }) => (stored[shape.findIndex(hasBatch)] ?? 1) !== 1);
  if (merged.some(({ beforeBatch }) => beforeBatch !== merged[0].beforeBatch)) {
    throw acrossSamples();
  }
  return merged[0]?.beforeBatch ?? 1;
}
