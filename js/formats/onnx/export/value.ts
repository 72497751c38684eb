// A value of our graph as it stands in the ONNX graph.
//
// Our images are channels-last, and ONNX's convolutions want them channels-first. So a value's axes may be stored in
// any order, ops work on the order that they find where they can, and a Transpose is written only where they cannot.

import { OPEN, sameShape } from '../../../base/shape.js';
import type { Writer } from './writer.js';

/** For each stored axis after the batch, the axis of our sample that it is. */
export type Order = readonly number[];

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function channelsFirst(rank: number): Order {
  return [rank - 1, ...range(rank - 1)];
}

export interface Storage {
  name: string;
  /** By default our own. */
  order?: Order;
  /** Weights and constants have no batch axis. What is computed from them alone has one of size 1. */
  isBare?: boolean;
}

export class Value {
  readonly name: string;
  readonly order: Order;
  readonly isBare: boolean;
  readonly #writer: Writer;

  /** `dims` is the shape of our sample, with `OPEN` for each size that depends on the length. */
  constructor(
    writer: Writer,
    { name, order, isBare = false }: Storage,
    readonly dims: readonly number[],
  ) {
    this.#writer = writer;
    this.name = name;
    this.order = order ?? range(dims.length);
    this.isBare = isBare;
  }

  get rank(): number {
    return this.dims.length;
  }

  /** The tensor with a batch axis, in the order that it has. */
  get stored(): string {
    return this.arranged(this.order);
  }

  /** The tensor with a batch axis, in our own order. */
  get plain(): string {
    return this.arranged(range(this.rank));
  }

  /** The tensor without a batch axis, in our own order, for a value that all samples share. */
  get bare(): string {
    if (!this.isBare) return this.#writer.node('Squeeze', [this.plain, this.#writer.ints([0])]);
    if (sameShape(this.order, range(this.rank))) return this.name;
    return this.#writer.node('Transpose', [this.name], {
      perm: range(this.rank).map((axis) => this.order.indexOf(axis)),
    });
  }

  /** Where `stored` has one of our axes, which may count from the end. */
  placeOf(axis: number): number {
    return 1 + this.order.indexOf(axis < 0 ? axis + this.rank : axis);
  }

  /** The tensor with a batch axis, in `order`. If that is longer, our sample gains leading axes of size 1. */
  arranged(order: Order): string {
    const writer = this.#writer;
    const added = order.length - this.rank;
    const dims = [...range(added).map(() => 1), ...this.dims];
    const present = [...range(added), ...this.order.map((axis) => axis + added)];
    const newAxes = range(added + 1).slice(this.isBare ? 0 : 1);
    const widened = newAxes.length > 0 ? writer.node('Unsqueeze', [this.name, writer.ints(newAxes)]) : this.name;
    if (sameShape(present, order)) return widened;

    const long = (axes: Order): number[] => axes.filter((axis) => dims[axis] !== 1);
    const movesNothing = sameShape(long(present), long(order)) && dims.indexOf(OPEN) === dims.lastIndexOf(OPEN);
    if (!movesNothing) {
      return writer.node('Transpose', [widened], { perm: [0, ...order.map((axis) => 1 + present.indexOf(axis))] });
    }
    return writer.node('Reshape', [this.name, writer.ints([this.isBare ? 1 : 0, ...order.map((axis) => dims[axis])])]);
  }

  /** Like `arranged`, for an op that broadcasts it against a tensor in `order`. */
  alignedWith(order: Order): string {
    const needsNoAxes = this.isBare && (this.rank === 0 || sameShape(order, range(order.length)));
    return needsNoAxes ? this.bare : this.arranged(order);
  }
}
