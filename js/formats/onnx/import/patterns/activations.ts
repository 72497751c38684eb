// Activations that are their input times a gate.

import { same } from '../values/size.js';
import { scalarOf, toLive, type Value } from '../values/value.js';
import { isNear, type Pattern, type Trail } from './matching.js';

/** The op that a gate belongs to, its input, and the number that their product must be multiplied by. */
type Gate = [op: string, x: Value, factor: number];

function tanhGeluInput(sum: Value | undefined, trail: Trail): Value | undefined {
  return trail.either(sum, 'Add', (x, cubic) => {
    const term = trail.powerOf(cubic, x);
    return term?.power === 3 && isNear(term.factor, 0.044715) ? x : undefined;
  });
}

function gateOf(value: Value, trail: Trail): Gate | undefined {
  const site = trail.originOf(value);
  if (site?.op === 'Sigmoid') return ['silu', site.value(0), 1];
  if (site?.op === 'HardSigmoid' && isNear(site.float('alpha', 0.2), 1 / 6) && site.float('beta', 0.5) === 0.5) {
    return ['hardSwish', site.value(0), 1];
  }
  const curve = trail.beside(value, 'Add', 1);
  const [x, factor] = trail.scaled(trail.inputs(curve, 'Erf')[0]) ?? [];
  if (x && isNear(factor, Math.SQRT1_2)) return ['gelu', x, 0.5];
  const [sum, slope] = trail.scaled(trail.inputs(curve, 'Tanh')[0]) ?? [];
  const input = isNear(slope, Math.sqrt(2 / Math.PI)) && tanhGeluInput(sum, trail);
  return input ? ['geluTanh', input, 0.5] : undefined;
}

/** The ways to read a product as two or three factors. */
function factorsOf(product: Value, trail: Trail): Value[][] {
  const [a, b] = trail.inputs(product, 'Mul') as Value[];
  const inner = (side: Value) => trail.inputs(side, 'Mul') as Value[];
  return [
    [a, b],
    [...inner(a), b],
    [a, ...inner(b)],
  ].filter(({ length }) => length > 1);
}

export const gatedActivation: Pattern = (result, trail) => {
  for (const factors of factorsOf(result, trail)) {
    for (const [op, x, factor] of factors.flatMap((each) =>
      [gateOf(each, trail)].filter((gate) => gate !== undefined),
    )) {
      const numbers = factors.flatMap((each) => scalarOf(each) ?? []);
      const isWhole = factors.includes(x) && factors.length === 2 + numbers.length && same(x.shape, result.shape);
      if (isWhole && (numbers[0] ?? 1) === factor) return toLive(x).unary(op);
    }
  }
  return undefined;
};
