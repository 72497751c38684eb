// Layers that older opsets spell out, or whose bias is a node of its own.

import { node } from '../../../../graph/tensor.js';
import { firstPositionOf } from '../ops/indexing.js';
import { groupNorm, rowNorm } from '../ops/norms.js';
import { denseLayer, isSharedRow } from '../ops/products.js';
import { longAxes } from '../values/layout.js';
import { fixed, LENGTH, product, same, withSize } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import { scalarOf, toSymbolic, type Value } from '../values/value.js';
import type { Pattern, Matcher } from './matching.js';

export const denseWithBias: Pattern = (result, matcher) =>
  matcher.either(result, 'Add', (sum, bias) => {
    const [x, matrix] = matcher.inputs(sum, 'MatMul');
    return x instanceof Symbolic && matrix instanceof Symbolic ? denseLayer(x, matrix, bias) : undefined;
  });

/** What `value` is the mean of, along the last axis alone. */
function meanOfRows(value: Value | undefined, matcher: Matcher): Value | undefined {
  const [x] = matcher.inputs(value, 'ReduceMean');
  return x && value && x.shape.length > 0 && same(value.shape, withSize(x.shape, x.shape.length - 1, 1))
    ? x
    : undefined;
}

/** Reads (x - mean) / sqrt(variance + epsilon). */
function normalizedOf(value: Value | undefined, matcher: Matcher): [x: Symbolic, epsilon: number] | undefined {
  const [centred, deviation] = matcher.inputs(value, 'Div');
  const [x, mean] = matcher.inputs(centred, 'Sub');
  if (!centred || !(x instanceof Symbolic) || meanOfRows(mean, matcher) !== x) return undefined;
  return matcher.either(matcher.inputs(deviation, 'Sqrt')[0], 'Add', (variance, offset) => {
    const squares = matcher.powerOf(meanOfRows(variance, matcher), centred);
    const epsilon = scalarOf(offset) ?? NaN;
    const fits = squares?.power === 2 && squares.factor === 1 && epsilon >= 0 && epsilon < Infinity;
    return fits && same(x.shape, value?.shape ?? []) ? [x, epsilon] : undefined;
  });
}

function scaledNorm(value: Value, matcher: Matcher, bias?: Value): Value | undefined {
  return matcher.either(value, 'Mul', (normalized, scale) => {
    const norm = normalizedOf(normalized, matcher);
    return norm && isSharedRow(scale, norm[0]) ? rowNorm('layerNorm', ...norm, scale, bias) : undefined;
  });
}

export const layerNorm: Pattern = (result, matcher) => {
  const norm = normalizedOf(result, matcher);
  if (norm) return rowNorm('layerNorm', ...norm);
  return (
    scaledNorm(result, matcher) ?? matcher.either(result, 'Add', (scaled, bias) => scaledNorm(scaled, matcher, bias))
  );
};

/** Before opset 21, PyTorch makes each group one channel of an instance norm. */
export const groupsAsInstances: Pattern = (result, matcher) => {
  const norm = matcher.originOf(matcher.inputs(result, 'Reshape')[0]);
  if (norm?.op !== 'InstanceNormalization') return undefined;
  const [grouped, scale, bias] = norm.values;
  const [x] = matcher.inputs(grouped, 'Reshape');
  const isPlain = scalarOf(scale) === 1 && scalarOf(bias) === 0;
  if (!(x instanceof Symbolic) || x.rank < 3 || !same(x.shape, result.shape) || !isPlain) return undefined;
  const groups = fixed(grouped.shape[1]);
  const isByChannels = grouped.shape[0] === x.shape[0] && fixed(x.shape[1]) % groups === 0;
  return isByChannels ? groupNorm(x, groups, norm.float('epsilon', 1e-5)) : undefined;
};

export const positionEmbedding: Pattern = (result, matcher) =>
  matcher.either(result, 'Add', (x, rows) => {
    const gather = matcher.originOf(rows);
    if (gather?.op !== 'Gather' || gather.int('axis', 0) !== 0) return undefined;
    const table = toSymbolic(gather.value(0));
    const offset = firstPositionOf(gather.inputs[1]);
    if (!(x instanceof Symbolic) || !x.isBatched || table.isBatched || table.rank !== 2 || offset === undefined)
      return undefined;
    const axes = [x.rank - 2, x.rank - 1];
    const tokens = [LENGTH, table.shape[1]];
    const isOneSequence = same(x.sizesOf(axes), tokens) && product(x.sizesOf(longAxes(x))) === product(tokens);
    if (!isOneSequence || !same(x.shape, result.shape) || !same(toSymbolic(rows).stored.slice(-2), tokens))
      return undefined;
    const inputs = [x.arranged(axes), table.unrolled().arranged([0, 1])];
    return x.resized(node('positionEmbedding', inputs, { offset: offset || undefined }), axes);
  });
