// Sizes that may depend on the batch and on the length of a sequence, which are not known until a model runs.

import { acrossSamples, damaged, unsupported } from '../refusals.js';

/** A number, or a product such as `12*batch*length`. Each has one spelling, so `===` compares them. */
export type Size = number | `${number}*${string}`;
export type Shape = readonly Size[];

export const BATCH: Size = '1*batch';
export const LENGTH: Size = '1*length';

export const isFixed = (size: Size): size is number => typeof size === 'number';

function split(size: Size): [factor: number, names: string[]] {
  if (isFixed(size)) return [size, []];
  const [factor, ...names] = size.split('*');
  return [Number(factor), names];
}

function join(factor: number, names: string[]): Size {
  return names.length === 0 || factor === 0 ? factor : `${factor}*${names.sort().join('*')}`;
}

export function product(sizes: Shape): Size {
  const parts = sizes.map(split);
  const factor = parts.reduce((all, [each]) => all * each, 1);
  const names = parts.flatMap(([, each]) => each);
  return join(factor, names);
}

/** Undefined unless it is always a whole number. */
export function quotient(size: Size, divisor: Size): Size | undefined {
  const [factor, names] = split(size);
  const [divisorFactor, divisorNames] = split(divisor);
  for (const name of divisorNames) {
    if (!names.includes(name)) return undefined;
    names.splice(names.indexOf(name), 1);
  }
  return factor % divisorFactor === 0 ? join(factor / divisorFactor, names) : undefined;
}

/** Undefined if it is no product, as `length + 1` is not. */
export function sum(a: Size, b: Size): Size | undefined {
  if (a === 0 || b === 0) return a === 0 ? b : a;
  const [first, names] = split(a);
  const [second, others] = split(b);
  return names.join() === others.join() ? join(first + second, names) : undefined;
}

/** The least and the most that a size can be. */
export function boundsOf(size: Size): [number, number] {
  const [factor] = split(size);
  return isFixed(size) ? [size, size] : factor > 0 ? [factor, Infinity] : [-Infinity, factor];
}

export const hasBatch = (size: Size): boolean => quotient(size, BATCH) !== undefined;

/** One sample's share of an axis. */
export const perSample = (size: Size): Size => quotient(size, BATCH) ?? size;

export function fixed(size: Size): number {
  if (isFixed(size)) return size;
  if (hasBatch(size)) throw acrossSamples();
  throw unsupported('needs a fixed size where the length is open. Fix it with the option inputShapes');
}

export const same = (a: Shape, b: Shape): boolean => a.length === b.length && a.every((size, at) => size === b[at]);

export const show = (shape: Shape): string => `[${shape.map((size) => String(size).replace(/^1\*/, '')).join(', ')}]`;

/** The longest list or constant that an import works out, so that no small file can keep it busy. */
const MOST_FOLDED = 1 << 22;

export function range(count: number, first = 0): number[] {
  if (count > MOST_FOLDED) throw unsupported(`needs a constant of more than ${MOST_FOLDED} values`);
  return Array.from({ length: count }, (_, at) => first + at);
}

export const withSize = (shape: Shape, axis: number, size: Size): Size[] =>
  shape.map((each, at) => (at === axis ? size : each));

/** Puts `filler` in front, up to `rank` items. */
export function padded<T>(items: readonly T[], rank: number, filler: T): T[] {
  return [...Array<T>(Math.max(rank - items.length, 0)).fill(filler), ...items];
}

/** A mismatch of open sizes may be no fault of the file's, since it can fit for some batch and length. */
export function mismatch(verb: string, a: Shape, b: Shape): Error {
  return ([...a, ...b].every(isFixed) ? damaged : unsupported)(`cannot ${verb} the shapes ${show(a)} and ${show(b)}`);
}

export function broadcast(a: Shape, b: Shape): Size[] {
  const others = padded(b, a.length, 1);
  return padded(a, b.length, 1).map((size, axis) => {
    if (size !== 1 && others[axis] !== 1 && size !== others[axis]) throw mismatch('combine', a, b);
    return size === 1 ? others[axis] : size;
  });
}

/** How far one step along each axis moves in row-major order. */
export const stridesOf = (shape: Shape): Size[] => shape.map((_, axis) => product(shape.slice(axis + 1)));
