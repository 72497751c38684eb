// softmax(scale * query key + mask) value, with a mask that only hides padding.

import { node, type Tensor } from '../../../../graph/tensor.js';
import { axisIn } from '../site.js';
import { longAxes, sharedBatchPlace } from '../values/layout.js';
import { Live } from '../values/live.js';
import { hasBatch, isFixed, product, range, same } from '../values/size.js';
import { scalarOf, type Value } from '../values/value.js';
import type { Pattern, Trail } from './matching.js';

/** BERT's first code added this to the scores of padding. Its exponential is 0 in float32. */
const HIDDEN = -10000;
/** As in the core. */
const LARGEST_HEAD = 1 << 12;

/** Looks through dropout, and through the zeros that PyTorch gives a query that sees no key, as our op does too. */
function softmaxOf(weights: Value | undefined, trail: Trail): { scores?: Value; dropout?: number } {
  const dropped = trail.originOf(weights);
  const dropout = dropped?.op === 'Dropout' ? dropped.number('ratio', 1, 0.5) : undefined;
  const whole = dropout === undefined ? weights : dropped?.value(0);
  const [isNaN, zero, otherwise] = trail.inputs(whole, 'Where');
  const isGuard = otherwise && scalarOf(zero) === 0 && trail.inputs(isNaN, 'IsNaN')[0] === otherwise;
  const softmax = trail.originOf(isGuard ? otherwise : whole);
  if (softmax?.op !== 'Softmax') return {};
  const { length } = softmax.value(0).shape;
  const axis = axisIn(length, softmax.int('axis', softmax.file.opset < 13 ? 1 : -1));
  return axis === length - 1 ? { scores: softmax.value(0), dropout } : {};
}

/** The input behind a value that runs along the keys, if the value hides just those where that input is 0. */
function maskInput(value: Value | undefined, hides: (level: number) => boolean): Tensor | undefined {
  if (!(value instanceof Live) || !value.mask || !same(longAxes(value), [value.rank - 1])) return undefined;
  const [padding, token, other] = value.mask.levels;
  return hides(padding) && token === 0 && !hides(other) ? value.mask.input : undefined;
}

function unmask(masked: Value | undefined, trail: Trail): [scores: Value | undefined, mask?: Tensor] {
  const [condition, chosen, otherwise] = trail.inputs(masked, 'Where');
  const filled = (scalarOf(chosen) ?? 0) <= HIDDEN && maskInput(condition, Boolean);
  if (filled) return [otherwise, filled];
  const added = trail.either(masked, 'Add', (scores, bias): [Value, Tensor?] | undefined => {
    const mask = maskInput(bias, (level) => level <= HIDDEN);
    return mask ? [scores, mask] : scalarOf(bias) === 0 ? [scores] : undefined;
  });
  return added ?? [masked];
}

function unscale(value: Value | undefined, trail: Trail): [Value | undefined, number] {
  return trail.scaled(value) ?? [value, 1];
}

export const attention: Pattern = (result, trail) => {
  const [weights, value] = trail.inputs(result, 'MatMul');
  const { scores: masked, dropout } = softmaxOf(weights, trail);
  const [scaled, mask] = unmask(masked, trail);
  const [scores, outerScale] = unscale(scaled, trail);
  const [[query, queryScale], [key, keyScale]] = [0, 1].map((at) => unscale(trail.inputs(scores, 'MatMul')[at], trail));
  const operands = [query, key, value];
  if (!operands.every((each) => each instanceof Live) || !same(scores?.shape ?? [], masked?.shape ?? []))
    return undefined;

  // Every axis before the last two counts as heads, and each token's heads lie side by side.
  const { length: rank } = result.shape;
  if (rank < 2 || operands.some((each) => each.rank !== rank || !each.isBatched)) return undefined;
  const [leading, tokens, features] = [range(rank - 2), rank - 2, rank - 1];
  const sides = operands.map((each, at) =>
    (at === 1 ? each.transpose([...leading, features, tokens]) : each).unrolled(),
  );
  const [heads, size] = [product(sides[0].sizesOf(leading)), result.shape[features]];
  const isAlike = ({ shape }: Live): boolean =>
    !hasBatch(shape[tokens]) && shape[features] === size && same(shape.slice(0, tokens), result.shape.slice(0, tokens));
  if (!isFixed(heads) || !isFixed(size) || size > LARGEST_HEAD || !sides.every(isAlike)) return undefined;

  const axes = [tokens, ...leading, features];
  const dimsOf = ({ shape }: Live) => [shape[tokens], heads * size];
  const inputs = [...sides.map((side) => side.arranged(axes, dimsOf(side))), ...(mask ? [mask] : [])];
  const mixed = node('attention', inputs, { heads, scale: outerScale * queryScale * keyScale, dropout });
  return sides[0].resized(mixed, axes).with({ dims: dimsOf(sides[0]), beforeBatch: sharedBatchPlace(sides) });
};
