// softmax(scale * query key + mask) value, with a mask that only hides padding.

import { WT_MAX_HEAD_SIZE } from '#core';
import { node, type Tensor } from '../../../../graph/tensor.js';
import { axisIn } from '../context.js';
import { HIDDEN } from '../fixed-tables.js';
import { longAxes, sharedBatchPlace } from '../values/layout.js';
import { hasBatch, isFixed, product, range, same } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import { scalarOf, type Value } from '../values/value.js';
import type { Pattern, Matcher } from './matching.js';

/** Looks through dropout, and through the zeros that PyTorch gives a query that sees no key, as our op does too. */
function softmaxOf(weights: Value | undefined, matcher: Matcher): { scores?: Value; dropout?: number } {
  const dropped = matcher.originOf(weights);
  const dropout = dropped?.op === 'Dropout' ? dropped.number('ratio', 1, 0.5) : undefined;
  const whole = dropout === undefined ? weights : dropped?.value(0);
  const [isNaN, zero, otherwise] = matcher.inputs(whole, 'Where');
  const isGuard = otherwise && scalarOf(zero) === 0 && matcher.inputs(isNaN, 'IsNaN')[0] === otherwise;
  const softmax = matcher.originOf(isGuard ? otherwise : whole);
  if (softmax?.op !== 'Softmax') return {};
  const { length } = softmax.value(0).shape;
  const axis = axisIn(length, softmax.int('axis', softmax.file.opset < 13 ? 1 : -1));
  return axis === length - 1 ? { scores: softmax.value(0), dropout } : {};
}

/** The input behind a value that runs along the keys, if the value hides just those where that input is 0. */
function maskInput(value: Value | undefined, hides: (level: number) => boolean): Tensor | undefined {
  if (!(value instanceof Symbolic) || !value.mask || !same(longAxes(value), [value.rank - 1])) return undefined;
  const [padding, token, other] = value.mask.levels;
  return hides(padding) && token === 0 && !hides(other) ? value.mask.input : undefined;
}

function unmask(masked: Value | undefined, matcher: Matcher): [scores: Value | undefined, mask?: Tensor] {
  const [condition, chosen, otherwise] = matcher.inputs(masked, 'Where');
  const filled = (scalarOf(chosen) ?? 0) <= HIDDEN && maskInput(condition, Boolean);
  if (filled) return [otherwise, filled];
  const added = matcher.either(masked, 'Add', (scores, bias): [Value, Tensor?] | undefined => {
    const mask = maskInput(bias, (level) => level <= HIDDEN);
    return mask ? [scores, mask] : scalarOf(bias) === 0 ? [scores] : undefined;
  });
  return added ?? [masked];
}

function unscale(value: Value | undefined, matcher: Matcher): [Value | undefined, number] {
  return matcher.scaled(value) ?? [value, 1];
}

export const attention: Pattern = (result, matcher) => {
  const [weights, value] = matcher.inputs(result, 'MatMul');
  const { scores: masked, dropout } = softmaxOf(weights, matcher);
  const [scaled, mask] = unmask(masked, matcher);
  const [scores, outerScale] = unscale(scaled, matcher);
  const [[query, queryScale], [key, keyScale]] = [0, 1].map((at) =>
    unscale(matcher.inputs(scores, 'MatMul')[at], matcher),
  );
  const operands = [query, key, value];
  if (!operands.every((each) => each instanceof Symbolic) || !same(scores?.shape ?? [], masked?.shape ?? []))
    return undefined;

  // Every axis before the last two counts as heads, and each token's heads lie side by side.
  const { length: rank } = result.shape;
  if (rank < 2 || operands.some((each) => each.rank !== rank || !each.isBatched)) return undefined;
  const leading = range(rank - 2);
  const tokens = rank - 2;
  const features = rank - 1;
  const sides = operands.map((each, at) =>
    (at === 1 ? each.transpose([...leading, features, tokens]) : each).unrolled(),
  );
  const heads = product(sides[0].sizesOf(leading));
  const size = result.shape[features];
  const isAlike = ({ shape }: Symbolic): boolean =>
    !hasBatch(shape[tokens]) && shape[features] === size && same(shape.slice(0, tokens), result.shape.slice(0, tokens));
  if (!isFixed(heads) || !isFixed(size) || size > WT_MAX_HEAD_SIZE || !sides.every(isAlike)) return undefined;

  const axes = [tokens, ...leading, features];
  const dimsOf = ({ shape }: Symbolic) => [shape[tokens], heads * size];
  const inputs = [...sides.map((side) => side.arranged(axes, dimsOf(side))), ...(mask ? [mask] : [])];
  const mixed = node('attention', inputs, { heads, scale: outerScale * queryScale * keyScale, dropout });
  return sides[0].resized(mixed, axes).with({ dims: dimsOf(sides[0]), beforeBatch: sharedBatchPlace(sides) });
};
