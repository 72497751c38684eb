// Looks back from a value at the nodes that made it.

import type { NodeContext } from '../context.js';
import { same } from '../values/size.js';
import { scalarOf, type Value } from '../values/value.js';

/** Gives a coarser way to compute a node's result, if the nodes up to it spell one out. */
export type Pattern = (result: Value, matcher: Matcher) => Value | undefined;

/** Exporters write constants such as the root of 2 with float32's digits at most. */
export const isNear = (value: number | undefined, wanted: number): boolean =>
  value !== undefined && Math.abs(value - wanted) < 2e-6 * Math.abs(wanted);

export class Matcher {
  constructor(readonly originOf: (value: Value | undefined) => NodeContext | undefined) {}

  /** The inputs of the node that made `value`, or none unless it is an `op`. */
  inputs(value: Value | undefined, op: string): readonly (Value | undefined)[] {
    const ctx = this.originOf(value);
    return ctx?.op === op ? ctx.inputs : [];
  }

  /** Tries the two inputs of an op in both orders. */
  either<T>(value: Value | undefined, op: string, match: (a: Value, b: Value) => T | undefined): T | undefined {
    const [a, b] = this.inputs(value, op);
    return a && b && (match(a, b) ?? match(b, a));
  }

  /** The other input of an op of which one is the number `scalar`. */
  beside(value: Value | undefined, op: string, scalar: number): Value | undefined {
    return this.either(value, op, (a, b) => (isNear(scalarOf(b), scalar) ? a : undefined));
  }

  /** `value` as another one times a number, if it is one. */
  scaled(value: Value | undefined): [Value, number] | undefined {
    const [dividend, divisor] = this.inputs(value, 'Div');
    const withFactor = (x: Value | undefined, factor: number | undefined): [Value, number] | undefined =>
      x && value && factor !== undefined && Number.isFinite(factor) && same(x.shape, value.shape)
        ? [x, factor]
        : undefined;
    return (
      withFactor(dividend, 1 / (scalarOf(divisor) ?? NaN)) ??
      this.either(value, 'Mul', (a, b) => withFactor(a, scalarOf(b)))
    );
  }

  /** `value` as `factor` times `x` to the `power`, however the products are nested. */
  powerOf(value: Value | undefined, x: Value, depth = 3): { factor: number; power: number } | undefined {
    if (value === x) return { factor: 1, power: 1 };
    const scalar = scalarOf(value);
    const [base, exponent] = this.inputs(value, 'Pow');
    if (scalar !== undefined) return { factor: scalar, power: 0 };
    if (base === x) return { factor: 1, power: scalarOf(exponent) ?? NaN };
    const [a, b] = depth > 0 ? this.inputs(value, 'Mul').map((side) => this.powerOf(side, x, depth - 1)) : [];
    return a && b && { factor: a.factor * b.factor, power: a.power + b.power };
  }
}
