// Activations that are their input times a gate.

import { same } from '../values/size.js';
import { scalarOf, toSymbolic, type Value } from '../values/value.js';
import { isNear, type Pattern, type Matcher } from './matching.js';

/** The op that a gate belongs to, its input, and the number that their product must be multiplied by. */
type Gate = [op: string, x: Value, factor: number];

function tanhGeluInput(sum: Value | undefined, matcher: Matcher): Value | undefined {
  return matcher.either(sum, 'Add', (x, cubic) => {
    const term = matcher.powerOf(cubic, x);
    return term?.power === 3 && isNear(term.factor, 0.044715) ? x : undefined;
  });
}

function gateOf(value: Value, matcher: Matcher): Gate | undefined {
  const ctx = matcher.originOf(value);
  if (ctx?.op === 'Sigmoid') return ['silu', ctx.value(0), 1];
  if (ctx?.op === 'HardSigmoid' && isNear(ctx.float('alpha', 0.2), 1 / 6) && ctx.float('beta', 0.5) === 0.5) {
    return ['hardSwish', ctx.value(0), 1];
  }
  const curve = matcher.beside(value, 'Add', 1);
  const [x, factor] = matcher.scaled(matcher.inputs(curve, 'Erf')[0]) ?? [];
  if (x && isNear(factor, Math.SQRT1_2)) return ['gelu', x, 0.5];
  const [sum, slope] = matcher.scaled(matcher.inputs(curve, 'Tanh')[0]) ?? [];
  const input = isNear(slope, Math.sqrt(2 / Math.PI)) && tanhGeluInput(sum, matcher);
  return input ? ['geluTanh', input, 0.5] : undefined;
}

/** The ways to read a product as two or three factors. */
function factorsOf(product: Value, matcher: Matcher): Value[][] {
  const [a, b] = matcher.inputs(product, 'Mul') as Value[];
  const inner = (side: Value) => matcher.inputs(side, 'Mul') as Value[];
  return [
    [a, b],
    [...inner(a), b],
    [a, ...inner(b)],
  ].filter(({ length }) => length > 1);
}

export const gatedActivation: Pattern = (result, matcher) => {
  for (const factors of factorsOf(result, matcher)) {
    for (const [op, x, factor] of factors.flatMap((each) =>
      [gateOf(each, matcher)].filter((gate) => gate !== undefined),
    )) {
      const numbers = factors.flatMap((each) => scalarOf(each) ?? []);
      const isWhole = factors.includes(x) && factors.length === 2 + numbers.length && same(x.shape, result.shape);
      if (isWhole && (numbers[0] ?? 1) === factor) return toSymbolic(x).unary(op);
    }
  }
  return undefined;
};
