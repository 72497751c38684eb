import { node } from '../../../../graph/tensor.js';
import { expectRank, type Lowering, type NodeContext } from '../context.js';
import { add, mul } from '../values/arithmetic.js';
import { checkWithinSample, longAxes, sharedBatchPlace } from '../values/layout.js';
import { broadcast, mismatch, product, range, withSize } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import type { Value } from '../values/value.js';

/** Whether `value` is `size` numbers along its last axis that all samples share, as a bias is. */
export function isSharedRow(value: Value | undefined, x: Symbolic): value is Symbolic {
  const size = x.shape[x.rank - 1];
  if (!(value instanceof Symbolic) || value.isBatched || value.rank > x.rank) return false;
  return value.stored[value.rank - 1] === size && product(value.shape) === size;
}

export const rowOf = (value: Symbolic) => value.arranged([value.rank - 1]);

/** Dense layers read a weight in either order, so one that the file transposes stays where it is. */
function dense(x: Symbolic, matrix: Symbolic, bias?: Symbolic): Symbolic {
  const inputs = matrix.rank - 2;
  const units = matrix.rank - 1;
  const isTransposed = matrix.order.indexOf(inputs) < matrix.order.indexOf(units);
  const weights = [matrix.unrolled().arranged(isTransposed ? [inputs, units] : [units, inputs])];
  if (bias) weights.push(rowOf(bias));
  const attributes = { transposed: isTransposed ? 1 : undefined };
  return x.alongAxis(x.rank - 1, (rows) => node('dense', [rows, ...weights], attributes), matrix.shape[units]);
}

function multiplyStacks(a: Symbolic, b: Symbolic): Symbolic {
  const stack = broadcast(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const rows = stack.length;
  const columns = stack.length + 1;
  const [left, right] = [a, b].map((side) =>
    side
      .expand([...stack, ...side.shape.slice(-2)])
      .unrolled()
      .batched(),
  );
  for (const side of [left, right]) checkWithinSample(side, [rows, columns]);
  const axes = [...longAxes(left, range(stack.length)), rows, columns];
  const result = node('matMul', [left.arranged(axes), right.arranged(axes)]);
  const placed = left.with({ beforeBatch: sharedBatchPlace([left, right]) });
  return placed.resized(result, axes, { [columns]: right.shape[columns] });
}

const isSharedMatrix = (b: Symbolic): boolean => !b.isBatched && b.rank >= 2 && product(b.shape.slice(0, -2)) === 1;

/** `a` times `b` plus `bias` as one dense layer, if they are what one takes. */
export function denseLayer(a: Symbolic, b: Symbolic, bias: Value | undefined): Symbolic | undefined {
  const fits = isSharedMatrix(b) && a.rank >= b.rank && isSharedRow(bias, dense(a, b));
  return fits ? dense(a, b, bias) : undefined;
}

function matMul(a: Symbolic, b: Symbolic): Symbolic {
  for (const side of [a, b]) expectRank(side, 1);
  if (a.shape[a.rank - 1] !== b.shape[Math.max(b.rank - 2, 0)]) throw mismatch('multiply', a.shape, b.shape);
  if (b.rank === 1) {
    return matMul(a, b.reshape([...b.shape, 1])).reshape(a.shape.slice(0, -1));
  }
  if (isSharedMatrix(b) && a.rank >= b.rank) return dense(a, b);
  if (a.rank > 1) return multiplyStacks(a, b);
  return matMul(a.reshape([1, ...a.shape]), b).reshape(withSize(b.shape, b.rank - 2, b.shape[b.rank - 1]).slice(0, -1));
}

function transposeIf(x: Symbolic, isWanted: number): Symbolic {
  return isWanted && x.rank > 1 ? x.transpose([...range(x.rank - 2), x.rank - 1, x.rank - 2]) : x;
}

function gemm(ctx: NodeContext): Value {
  expectRank(ctx.value(1), 2, 2);
  const [a, b] = ['transA', 'transB'].map((name, at) => transposeIf(ctx.symbolic(at), ctx.int(name, 0)));
  const alpha = ctx.float('alpha', 1);
  const beta = ctx.float('beta', 1);
  const c = ctx.inputs[2];
  const scaled = mul(matMul(a, b), alpha);
  if (!c) return scaled;
  return (alpha === 1 && beta === 1 && denseLayer(a, b, c)) || add(scaled, mul(c, beta));
}

export const PRODUCTS: Record<string, Lowering> = {
  MatMul: (ctx) => matMul(ctx.symbolic(0), ctx.symbolic(1)),
  Gemm: gemm,
};
