import { node } from '../../../../graph/tensor.js';
import { axesIn, axisIn, type Lowering, type Site } from '../site.js';
import { greaterEqual, mul } from '../values/arithmetic.js';
import type { Live } from '../values/live.js';
import { product, range } from '../values/size.js';
import { toLive } from '../values/value.js';

type Reducer = (x: Live, axes: number[]) => Live;

const sum: Reducer = (x, axes) => x.reduce('sum', axes);
const mean: Reducer = (x, axes) => x.reduce('mean', axes);
const max: Reducer = (x, axes) => x.reduce('max', axes);
const sumOfSquares: Reducer = (x, axes) => sum(x.unary('square'), axes);
const negated = (x: Live): Live => toLive(mul(x, -1));

function reduction(reduce: Reducer): Lowering {
  return (site) => {
    const [x, given = []] = [site.live(0), site.list('axes', 1)];
    const byDefault = site.int('noop_with_empty_axes', 0) ? [] : range(x.rank);
    const axes = given.length > 0 ? axesIn(x.rank, given) : byDefault;
    const kept = reduce(x, axes);
    return site.int('keepdims', 1) ? kept : kept.reshape(x.shape.filter((_, axis) => !axes.includes(axis)));
  };
}

function overPixels(reduce: Reducer): Lowering {
  return (site) => reduce(site.live(0), range(site.live(0).rank).slice(2));
}

/** Before opset 13, all the axes from `axis` on are one row. */
function overRows(site: Site, normalize: (x: Live, axis: number) => Live): Live {
  const [x, joinsAxes] = [site.live(0), site.file.opset < 13];
  const axis = axisIn(x.rank, site.int('axis', joinsAxes ? 1 : -1));
  if (!joinsAxes) return normalize(x, axis);
  return normalize(x.reshape([...x.shape.slice(0, axis), product(x.shape.slice(axis))]), axis).reshape(x.shape);
}

/** The sum is at least 1, so it rounds away a tiny rest, whose logarithm is then added back. */
function logSoftmax(x: Live, axis: number): Live {
  const shifted = x.binary('sub', max(x.unary('stopGradient'), [axis]));
  const terms = shifted.unary('exp');
  const total = sum(terms, [axis]);
  const isLargest = toLive(greaterEqual(shifted, 0));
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
  Softmax: (site) => overRows(site, (x, axis) => x.alongAxis(axis, (rows) => node('softmax', [rows]))),
  LogSoftmax: (site) => overRows(site, logSoftmax),
};
