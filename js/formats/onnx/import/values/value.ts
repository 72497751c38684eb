// The three kinds of tensor in a file, and the ways from one to another.

import { node } from '../../../../graph/tensor.js';
import { unsupported } from '../refusals.js';
import { Constant } from './constant.js';
import { Iota } from './iota.js';
import { fixed, isFixed, LENGTH, padded, withSize, type Shape } from './size.js';
import { Symbolic } from './symbolic.js';

export type Value = Constant | Iota | Symbolic;

/** The longest sequence whose positions a graph can compute with. */
const MOST_POSITIONS = 4096;

/** Rows `first` and onward of a table of [rows, width], one for each token. */
export function rowsByPosition(table: Symbolic, first: number): Symbolic {
  const shape = [LENGTH, table.shape[1]];
  const zeros = Symbolic.zeros(LENGTH).reshape([LENGTH, 1]).expand(shape).unrolled().arranged([0, 1]);
  const rows = node('positionEmbedding', [zeros, table.unrolled().arranged([0, 1])], { offset: first || undefined });
  return Symbolic.plain(rows, shape, true, table.type);
}

function countAlong(axis: number, shape: Shape, step: number): Symbolic {
  const size = shape[axis];
  const rows = size === LENGTH ? MOST_POSITIONS : size;
  const table = Symbolic.constant(Constant.build('float', [rows, 1], ([at]) => at * step));
  const counted = size === LENGTH ? rowsByPosition(table, 0) : table;
  return counted.reshape(withSize(padded([], shape.length, 1), axis, size));
}

export function toSymbolic(value: Value): Symbolic {
  if (value instanceof Symbolic) return value;
  const { uniform } = value;
  if (uniform !== undefined) return Symbolic.constant(Constant.scalar(uniform, value.type)).expand(value.shape);
  if (value instanceof Constant) {
    if (Array.from(value.values).every(isFixed)) return Symbolic.constant(value);
    throw unsupported('computes with the size of the batch, or with an open length');
  }
  const { type, shape, formula } = value;
  if (!formula) throw unsupported('needs values that follow from an open size in a way that we cannot work out');
  const first = Symbolic.constant(Constant.scalar(formula.first, type)).expand(shape);
  const counts = formula.steps.flatMap((step, axis) => (step === 0 ? [] : countAlong(axis, shape, fixed(step))));
  return counts.reduce((total, count) => total.binary('add', count), first);
}

/** The number that a constant holds throughout, if it has only one. */
export function scalarOf(value: Value | undefined): number | undefined {
  return value instanceof Symbolic ? undefined : value?.uniform;
}

export function expand(value: Value, shape: Shape): Value {
  if (!(value instanceof Constant) || shape.every(isFixed)) return value.expand(shape);
  const iota = Iota.of(value);
  return (iota.formula ? iota : toSymbolic(value)).expand(shape);
}

export function take(value: Value, axis: number, places: readonly number[]): Value {
  const uniform = value instanceof Iota ? value.uniform : undefined;
  if (uniform !== undefined) return Iota.filled(value.type, withSize(value.shape, axis, places.length), uniform);
  return (value instanceof Constant ? value : toSymbolic(value)).take(axis, places);
}

/** The parts agree in all but `axis`. */
export function concat(values: Value[], axis: number): Value {
  const parts = values.filter(({ shape }) => shape[axis] !== 0);
  if (parts.length <= 1) return parts[0] ?? values[0];
  if (parts.some((part) => part instanceof Symbolic)) return Symbolic.concat(parts.map(toSymbolic), axis);
  const sizes = parts.map(({ shape }) => fixed(shape[axis]));
  const total = sizes.reduce((sum, size) => sum + size);
  const shape = withSize(parts[0].shape, axis, total);
  if (!parts.every((part) => part instanceof Constant)) return new Iota(parts[0].type, shape);
  return Constant.build(parts[0].type, shape, ([...index]) => {
    let part = 0;
    while (index[axis] >= sizes[part]) index[axis] -= sizes[part++];
    return parts[part].at(index);
  });
}
