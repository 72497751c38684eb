// The three kinds of tensor in a file, and the ways from one to another.

import { node } from '../../../../graph/tensor.js';
import { unsupported } from '../refusals.js';
import { Counter } from './counter.js';
import { Known } from './known.js';
import { Live } from './live.js';
import { fixed, isFixed, LENGTH, padded, withSize, type Shape } from './size.js';

export type Value = Known | Counter | Live;

/** The longest sequence whose positions a graph can compute with. */
const MOST_POSITIONS = 4096;

/** Rows `first` and onward of a table of [rows, width], one for each token. */
export function rowsByPosition(table: Live, first: number): Live {
  const shape = [LENGTH, table.shape[1]];
  const zeros = Live.zeros(LENGTH).reshape([LENGTH, 1]).expand(shape).unrolled().arranged([0, 1]);
  const rows = node('positionEmbedding', [zeros, table.unrolled().arranged([0, 1])], { offset: first || undefined });
  return Live.plain(rows, shape, true, table.type);
}

function countAlong(axis: number, shape: Shape, step: number): Live {
  const size = shape[axis];
  const table = Live.constant(Known.build('float', [size === LENGTH ? MOST_POSITIONS : size, 1], ([at]) => at * step));
  return (size === LENGTH ? rowsByPosition(table, 0) : table).reshape(
    withSize(padded([], shape.length, 1), axis, size),
  );
}

export function toLive(value: Value): Live {
  if (value instanceof Live) return value;
  const { uniform } = value;
  if (uniform !== undefined) return Live.constant(Known.scalar(uniform, value.type)).expand(value.shape);
  if (value instanceof Known) {
    if (Array.from(value.values).every(isFixed)) return Live.constant(value);
    throw unsupported('computes with the size of the batch, or with an open length');
  }
  const { type, shape, formula } = value;
  if (!formula) throw unsupported('needs values that follow from an open size in a way that we cannot work out');
  const first = Live.constant(Known.scalar(formula.first, type)).expand(shape);
  return formula.steps.reduce(
    (total, step, axis) => (step === 0 ? total : total.binary('add', countAlong(axis, shape, fixed(step)))),
    first,
  );
}

/** The number that a constant holds throughout, if it has only one. */
export function scalarOf(value: Value | undefined): number | undefined {
  return value instanceof Live ? undefined : value?.uniform;
}

export function expand(value: Value, shape: Shape): Value {
  if (!(value instanceof Known) || shape.every(isFixed)) return value.expand(shape);
  const counter = Counter.of(value);
  return (counter.formula ? counter : toLive(value)).expand(shape);
}

export function take(value: Value, axis: number, places: readonly number[]): Value {
  const uniform = value instanceof Counter ? value.uniform : undefined;
  if (uniform !== undefined) return Counter.filled(value.type, withSize(value.shape, axis, places.length), uniform);
  return (value instanceof Known ? value : toLive(value)).take(axis, places);
}

/** The parts agree in all but `axis`. */
export function concat(values: Value[], axis: number): Value {
  const parts = values.filter(({ shape }) => shape[axis] !== 0);
  if (parts.length <= 1) return parts[0] ?? values[0];
  if (parts.some((part) => part instanceof Live)) return Live.concat(parts.map(toLive), axis);
  const sizes = parts.map(({ shape }) => fixed(shape[axis]));
  const shape = withSize(
    parts[0].shape,
    axis,
    sizes.reduce((total, size) => total + size),
  );
  if (!parts.every((part) => part instanceof Known)) return new Counter(parts[0].type, shape);
  return Known.build(parts[0].type, shape, ([...index]) => {
    let part = 0;
    while (index[axis] >= sizes[part]) index[axis] -= sizes[part++];
    return parts[part].at(index);
  });
}
