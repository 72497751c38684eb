import { node } from '../../../../graph/tensor.js';
import { axesIn, axisIn, type Lowering, type NodeContext } from '../context.js';
import { greaterEqual, mul } from '../values/arithmetic.js';
import { product, range } from '../values/size.js';
import type { Symbolic } from '../values/symbolic.js';
import { toSymbolic } from '../values/value.js';

type Reducer = (x: Symbolic, axes: number[]) => Symbolic;

const sum: Reducer = (x, axes) => x.reduce('sum', axes);
const mean: Reducer = (x, axes) => x.reduce('mean', axes);
const max: Reducer = (x, axes) => x.reduce('max', axes);
const sumOfSquares: Reducer = (x, axes) => sum(x.unary('square'), axes);
const negated = (x: Symbolic): Symbolic => toSymbolic(mul(x, -1));

function reduction(reduce: Reducer): Lowering {
  return (ctx) => {
    const x = ctx.symbolic(0);
    const given = ctx.list('axes', 1) ?? [];
    const byDefault = ctx.int('noop_with_empty_axes', 0) ? [] : range(x.rank);
    const axes = given.length > 0 ? axesIn(x.rank, given) : byDefault;
    const kept = reduce(x, axes);
    return ctx.int('keepdims', 1) ? kept : kept.reshape(x.shape.filter((_, axis) => !axes.includes(axis)));
  };
}

function overPixels(reduce: Reducer): Lowering {
  return (ctx) => reduce(ctx.symbolic(0), range(ctx.symbolic(0).rank).slice(2));
}

/** Before opset 13, all the axes from `axis` on are one row. */
function overRows(ctx: NodeContext, normalize: (x: Symbolic, axis: number) => Symbolic): Symbolic {
  const x = ctx.symbolic(0);
  const joinsAxes = ctx.file.opset < 13;
  const axis = axisIn(x.rank, ctx.int('axis', joinsAxes ? 1 : -1));
  if (!joinsAxes) return normalize(x, axis);
  return normalize(x.reshape([...x.shape.slice(0, axis), product(x.shape.slice(axis))]), axis).reshape(x.shape);
}

/** The sum is at least 1, so it rounds away a tiny rest, whose logarithm is then added back. */
function logSoftmax(x: Symbolic, axis: number): Symbolic {
  const shifted = x.binary('sub', max(x.unary('stopGradient'), [axis]));
  const terms = shifted.unary('exp');
  const total = sum(terms, [axis]);
  const isLargest = toSymbolic(greaterEqual(shifted, 0));
  const rest = sum(terms.binary('sub', isLargest), [axis]);
  const lost = rest.binary('sub', total.binary('sub', sum(isLargest, [axis]))).binary('div', total);
  return shifted.binary('sub', total.unary('log').binary('add', lost.unary('stopGradient')));
}

export const REDUCTIONS: Record<string, Lowering> = {
  ReduceSum: reduction(sum),
  ReduceMean: reduction(mean),
  ReduceMax: reduction(max),
  ReduceMin: reduction((x, axes) => negated(max(negated(x), axes))),
  ReduceSumSquare: reduction(sumOfSquares),
  ReduceL1: reduction((x, axes) => sum(x.unary('abs'), axes)),
  ReduceL2: reduction((x, axes) => sumOfSquares(x, axes).unary('sqrt')),
  GlobalAveragePool: overPixels(mean),
  GlobalMaxPool: overPixels(max),
  Softmax: (ctx) => overRows(ctx, (x, axis) => x.alongAxis(axis, (rows) => node('softmax', [rows]))),
  LogSoftmax: (ctx) => overRows(ctx, logSoftmax),
};
