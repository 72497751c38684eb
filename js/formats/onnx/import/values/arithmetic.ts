// Functions of two tensors. They are worked out here if the file fixes both, and left to the graph otherwise.

import { unsupported } from '../refusals.js';
import { Constant } from './constant.js';
import { Iota } from './iota.js';
import { boundsOf, broadcast, hasBatch, isFixed, product, quotient, show, sum, type Size } from './size.js';
import { Symbolic, type Mask } from './symbolic.js';
import { expand, scalarOf, toSymbolic, type Value } from './value.js';

type Op = 'add' | 'sub' | 'mul' | 'div' | 'maximum' | 'greater' | 'greaterEqual' | 'keepWhere';
type Bounds = readonly [number, number];
type Operand = Value | number;

interface Primitive {
  numbers(a: number, b: number): number;
  /** For operands of which one at least is open. Undefined if the result is no size. */
  sizes(a: Size, b: Size): Size | undefined;
}

/** Each is an op of the graph, too. */
const PRIMITIVES: Record<Op, Primitive> = {
  add: { numbers: (a, b) => a + b, sizes: sum },
  sub: { numbers: (a, b) => a - b, sizes: (a, b) => sum(a, product([b, -1])) },
  mul: { numbers: (a, b) => a * b, sizes: (a, b) => product([a, b]) },
  div: { numbers: (a, b) => a / b, sizes: quotient },
  maximum: { numbers: Math.max, sizes: (a, b) => (isAtLeast(a, b) ? a : isAtLeast(b, a) ? b : undefined) },
  greater: { numbers: (a, b) => Number(a > b), sizes: (a, b) => compareSizes('greater', a, b) },
  greaterEqual: { numbers: (a, b) => Number(a >= b), sizes: (a, b) => compareSizes('greaterEqual', a, b) },
  keepWhere: { numbers: (a, b) => (b === 0 ? 0 : a), sizes: (a, b) => (b === 0 ? 0 : a) },
};

const isComparison = (op: Op): boolean => op.startsWith('greater');
const isAtLeast = (a: Size, b: Size): boolean => compareSizes('greaterEqual', a, b) === 1;

/** A comparison's result, if it is the same for all the values within the bounds. */
function compareBounds(op: Op, [leastA, mostA]: Bounds, [leastB, mostB]: Bounds): number | undefined {
  const { numbers } = PRIMITIVES[op];
  return numbers(leastA, mostB) === numbers(mostA, leastB) ? numbers(leastA, mostB) : undefined;
}

function compareSizes(op: Op, a: Size, b: Size): number | undefined {
  return a === b ? PRIMITIVES[op].numbers(0, 0) : compareBounds(op, boundsOf(a), boundsOf(b));
}

function fold(op: Op, a: Constant, b: Constant): Constant {
  const round = a.type === 'float' ? Math.fround : Math.trunc;
  return Constant.build(a.type, broadcast(a.shape, b.shape), (index) => {
    const left = a.at(index);
    const right = b.at(index);
    if (isFixed(left) && isFixed(right)) return round(PRIMITIVES[op].numbers(left, right));
    const size = PRIMITIVES[op].sizes(left, right);
    if (size === undefined) throw unsupported(`cannot work out ${op} of the open sizes ${show([left, right])}`);
    return size;
  });
}

/** Gives an iota without a formula where the result has none. */
function count(op: Op, a: Constant | Iota, b: Constant | Iota): Iota {
  const shape = broadcast(a.shape, b.shape);
  const [left, right] = [a, b].map((side) => Iota.of(side).expand(shape));
  const [leftFactor, rightFactor] = [a, b].map((side) =>
    side instanceof Constant && side.values.length === 1 ? side.values[0] : scalarOf(side),
  );
  const filled = (value?: number): Iota =>
    value === undefined ? new Iota(a.type, shape) : Iota.filled(a.type, shape, value);
  if (op === 'div' && a.type !== 'float') return filled();
  if (left.uniform !== undefined && right.uniform !== undefined) {
    return filled(PRIMITIVES[op].numbers(left.uniform, right.uniform));
  }
  if (op === 'add' || op === 'sub') return left.plus(op === 'add' ? right : right.times(-1));
  if (op === 'mul' && rightFactor !== undefined) return left.times(rightFactor);
  if (op === 'mul' && leftFactor !== undefined) return right.times(leftFactor);
  return filled(isComparison(op) ? compareBounds(op, left.bounds, right.bounds) : undefined);
}

/** Whether the graph could make it. It has no op that numbers the samples of a batch. */
function canBeSymbolic(value: Constant | Iota): boolean {
  if (value instanceof Constant) return Array.from(value.values).every(isFixed);
  return (
    value.formula?.steps.every((step, axis) => step === 0 || (isFixed(step) && !hasBatch(value.shape[axis]))) ?? false
  );
}

/** `x` with a number on the other side, as one op or none. */
function applyScalar(op: Op, x: Symbolic, scalar: number | undefined, isFirst: boolean): Symbolic | undefined {
  if (scalar === undefined || !Number.isFinite(scalar)) return undefined;
  const affine = (alpha: number, beta: number): Symbolic =>
    alpha === 1 && beta === 0 ? x : x.unary('affine', { alpha, beta });
  if (op === 'sub') return isFirst ? affine(-1, scalar) : affine(1, -scalar);
  return op === 'add' ? affine(1, scalar) : op === 'mul' ? affine(scalar, 0) : undefined;
}

/** Follows a mask through the arithmetic that makes a bias of it, so that attention can take the mask itself. */
function maskOf(op: Op, a: Value, b: Value): Mask | undefined {
  const [first, second] = [a, b].map((side) => (side instanceof Symbolic ? side.mask : undefined));
  const { input, levels: some } = first ?? second ?? {};
  const levelsOf = (side: Value, mask: Mask | undefined): readonly number[] | undefined => {
    const scalar = scalarOf(side);
    // Any other threshold would set apart values that the levels do not show.
    if (scalar !== undefined && (!isComparison(op) || scalar === 0 || scalar === 1)) return some?.map(() => scalar);
    return mask?.input === input ? mask?.levels : undefined;
  };
  const left = levelsOf(a, first);
  const right = levelsOf(b, second);
  return input && left && right && { input, levels: left.map((level, at) => PRIMITIVES[op].numbers(level, right[at])) };
}

function compute(op: Op, a: Value, b: Value): Symbolic {
  const left = toSymbolic(a);
  const right = toSymbolic(b);
  const result =
    applyScalar(op, left, scalarOf(b), false) ?? applyScalar(op, right, scalarOf(a), true) ?? left.binary(op, right);
  return result.expand(broadcast(a.shape, b.shape)).with({ mask: maskOf(op, a, b) });
}

function combine(op: Op, a: Value, b: Value): Value {
  if (a instanceof Constant && b instanceof Constant) return fold(op, a, b);
  if (!(a instanceof Symbolic || b instanceof Symbolic)) {
    const iota = count(op, a, b);
    if (iota.formula || !canBeSymbolic(a) || !canBeSymbolic(b)) return iota;
  }
  if (op === 'div' && a.type !== 'float') throw unsupported('divides whole numbers that come from an input');
  return compute(op, a, b);
}

function primitive(op: Op): (a: Operand, b: Operand) => Value {
  return (a, b) => {
    const { type } = [a, b].find((side) => typeof side !== 'number') ?? { type: 'float' };
    const [left, right] = [a, b].map((side) => (typeof side === 'number' ? Constant.scalar(side, type) : side));
    return combine(op, left, right).as(isComparison(op) ? 'bool' : type);
  };
}

export const add = primitive('add');
export const sub = primitive('sub');
export const mul = primitive('mul');
export const div = primitive('div');
export const maximum = primitive('maximum');
export const greater = primitive('greater');
export const greaterEqual = primitive('greaterEqual');
const keepWhere = primitive('keepWhere');

export const not = (x: Value): Value => sub(1, x);
export const equal = (a: Value, b: Operand): Value => mul(greaterEqual(a, b), greaterEqual(b, a));
export const minimum = (a: Value, b: Value): Value => mul(maximum(mul(a, -1), mul(b, -1)), -1);

/** Unlike a sum of products, it lets no infinity or NaN through from the side that is not chosen. */
export function where(condition: Value, a: Value, b: Value): Value {
  const choice = scalarOf(condition);
  const shape = broadcast(condition.shape, broadcast(a.shape, b.shape));
  if (choice !== undefined) return expand(choice ? a : b, shape);
  return add(keepWhere(a, condition), keepWhere(b, not(condition)));
}
