// NNTrainer's tensors all have channels, height and width. Ops here want now one axis last and now another, so a value
// keeps its axes as the last op left them, and is permuted only when the next needs another order.

import { sameShape } from '../../base/shape.js';
import { permute } from '../../graph/layers/plain.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';

export const CHANNELS = 0;
export const HEIGHT = 1;
export const WIDTH = 2;
export const CHANNELS_FIRST = [CHANNELS, HEIGHT, WIDTH];
export const CHANNELS_LAST = [HEIGHT, WIDTH, CHANNELS];

export interface Value {
  tensor: Tensor;
  /** [channels, height, width] */
  dims: number[];
  /** Which of those each of the tensor's three axes is. */
  order: number[];
  /** The activation that has just been applied, which decides what `loss = cross` means. */
  activation?: string;
  /** Set by a loss layer. */
  loss?: 'mse' | 'cross';
}

export function channelsFirst(tensor: Tensor, dims: number[]): Value {
  return { tensor: ops.reshape(tensor, dims), dims, order: CHANNELS_FIRST };
}

export function arranged({ tensor, dims, order }: Value, wanted: number[]): Tensor {
  if (sameShape(order, wanted)) return tensor;
  const long = (axes: number[]): number[] => axes.filter((axis) => dims[axis] > 1);
  if (!sameShape(long(order), long(wanted)))
    return permute({ dims: wanted.map((axis) => order.indexOf(axis) + 1) })(tensor);
  const shape = wanted.map((axis) => dims[axis]);
  return ops.reshape(tensor, shape);
}

/** Applies an op that keeps the shape, and works on the last axis, along `axes`. */
export function along(value: Value, axes: number[], apply: (x: Tensor) => Tensor): Value {
  const order = [...value.order.filter((axis) => !axes.includes(axis)), ...axes];
  return { tensor: apply(arranged(value, order)), dims: value.dims, order };
}

export function withSize(dims: number[], axis: number, size: number): number[] {
  return dims.map((old, each) => (each === axis ? size : old));
}

/** The shape that a model's callers see, which leaves out the leading ones: 1:1:10 is [10]. */
export function outerShape(dims: number[]): number[] {
  return dims.slice(dims.findIndex((size, axis) => size > 1 || axis === WIDTH));
}
