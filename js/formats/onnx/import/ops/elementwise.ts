import type { Attributes } from '../../../../graph/spec.js';
import { DATA_TYPES } from '../../messages.js';
import { unsupported } from '../refusals.js';
import type { Lowering, Site } from '../site.js';
import { elementTypeOf } from '../tensors.js';
import {
  add,
  div,
  equal,
  greater,
  greaterEqual,
  maximum,
  minimum,
  mul,
  not,
  sub,
  where,
} from '../values/arithmetic.js';
import { Known, type ElementType } from '../values/known.js';
import { broadcast, fixed, isFixed } from '../values/size.js';
import { expand, scalarOf, toLive, type Value } from '../values/value.js';

const LARGEST_WHOLE_POWER = 1 << 10;

const apply = (op: string, x: Value, attributes?: Attributes): Value => toLive(x).unary(op, attributes);

function fold(x: Known, compute: (value: number) => number): Known {
  return Known.build(x.type, x.shape, (index) => compute(fixed(x.at(index))));
}

const unary =
  (op: string): Lowering =>
  (site) =>
    apply(op, site.value(0));
const binary =
  (combine: (a: Value, b: Value) => Value): Lowering =>
  (site) =>
    combine(site.value(0), site.value(1));
const variadic =
  (combine: (a: Value, b: Value) => Value): Lowering =>
  (site) =>
    site.values.reduce((a, b) => combine(a, b));

/** Exporters work out the scale of attention from a shape. */
export const sqrt = (x: Value): Value => (x instanceof Known ? fold(x, Math.sqrt) : apply('sqrt', x));
export const abs = (x: Value): Value => (x instanceof Known ? fold(x, Math.abs) : apply('abs', x));

const isClose = (a: number, b: number): boolean => Math.abs(a - b) < 1e-6;

function cast(x: Value, type: ElementType): Value {
  if (type === x.type) return x;
  if (type === 'bool') return not(equal(x, 0));
  if (type === 'float' || x.type === 'bool') return x.as(type);
  if (x instanceof Known) {
    return new Known(
      type,
      x.shape,
      Array.from(x.values, (size) => (isFixed(size) ? Math.trunc(size) : size)),
    );
  }
  if (Number.isInteger(scalarOf(x))) return x.as(type);
  throw unsupported("rounds numbers that come from the model's inputs");
}

function which(x: Known, test: (value: number) => boolean): Value {
  return fold(x, (value) => Number(test(value))).as('bool');
}

const isOdd = (value: number): boolean => Math.abs(value % 2) === 1;

/** By repeated squaring, which is exact for whole numbers. */
function wholePower(x: Value, exponents: Known): Value {
  const last = where(which(exponents, isOdd), x, Known.scalar(1, x.type));
  if (exponents.numbers.every((each) => each <= 1)) return last;
  return mul(
    wholePower(
      apply('square', x),
      fold(exponents, (each) => Math.floor(each / 2)),
    ),
    last,
  );
}

/** Only a whole exponent takes a negative base, and only an odd one keeps its sign. */
function realPower(x: Value, exponents: Known): Value {
  if (x.type !== 'float') throw unsupported('raises whole numbers to a power that is not one');
  if (scalarOf(exponents) === 0.5) return sqrt(x);
  const unsigned = where(which(exponents, Number.isInteger), abs(x), x);
  const base = where(
    which(exponents, (each) => each === 0),
    Known.scalar(1),
    unsigned,
  );
  const size = apply('exp', mul(apply('log', base), exponents));
  return where(which(exponents, isOdd), where(greater(0, x), mul(size, -1), size), size);
}

function power(site: Site): Value {
  const [x, exponents] = [site.value(0), site.known(1).as('float')];
  const shape = broadcast(x.shape, exponents.shape);
  if (x instanceof Known) {
    return cast(
      Known.build('float', shape, (index) => fixed(x.at(index)) ** fixed(exponents.at(index))),
      x.type,
    );
  }
  const isWhole = exponents.numbers.every((each) => Number.isInteger(each) && each >= 0 && each < LARGEST_WHOLE_POWER);
  return expand((isWhole ? wholePower : realPower)(x, exponents), shape);
}

function clip(site: Site): Value {
  const x = site.value(0);
  const [least, most] = ['min', 'max'].map(
    (name, at) => site.inputs[at + 1] ?? (site.has(name) ? Known.scalar(site.float(name, 0)) : undefined),
  );
  if (!(x instanceof Known) && scalarOf(least) === 0 && scalarOf(most) === 6) return apply('relu6', x);
  const raised = least ? maximum(x, least) : x;
  return most ? minimum(raised, most) : raised;
}

function hardSigmoid(site: Site): Value {
  const [x, alpha, beta] = [site.value(0), site.float('alpha', 0.2), site.float('beta', 0.5)];
  const isOurs = isClose(alpha, 1 / 6) && beta === 0.5;
  return apply('hardSigmoid', isOurs ? x : apply('affine', x, { alpha: 6 * alpha, beta: 6 * beta - 3 }));
}

function dropout(site: Site): Value[] {
  const [x, rate] = [site.value(0), site.number('ratio', 1, 0.5)];
  const hasSeed = !Number.isNaN(site.int('seed', NaN));
  const isActive = site.inputs[2] !== undefined && site.known(2).numbers[0] !== 0 && rate > 0;
  if (!isActive) return [x, expand(Known.scalar(1, 'bool'), x.shape)];
  if (hasSeed) throw unsupported('asks for the random numbers of a seed of its own');
  return [toLive(x).unrolled().batched().unary('dropout', { rate })];
}

function modulo(site: Site): Value {
  const [a, b, followsDividend] = [site.known(0), site.known(1), site.int('fmod', 0)];
  return Known.build(a.type, broadcast(a.shape, b.shape), (index) => {
    const divisor = fixed(b.at(index));
    const rest = fixed(a.at(index)) % divisor;
    return followsDividend || rest === 0 || Math.sign(rest) === Math.sign(divisor) ? rest : rest + divisor;
  });
}

function castTo(site: Site): Value {
  const [x, to] = [site.value(0), site.int('to')];
  if (to === DATA_TYPES.uint8 || to === DATA_TYPES.int8) throw unsupported('casts to 8 bits');
  return cast(x, elementTypeOf(to));
}

export const ELEMENTWISE: Record<string, Lowering> = {
  Add: binary(add),
  Sub: binary(sub),
  Mul: binary(mul),
  Div: binary(div),
  Pow: power,
  Sum: variadic(add),
  Mean: (site) =>
    div(
      site.values.reduce((a, b) => add(a, b)),
      site.inputs.length,
    ),
  Max: variadic(maximum),
  Min: variadic(minimum),
  Clip: clip,
  Neg: (site) => mul(site.value(0), -1),
  Reciprocal: (site) => div(1, site.value(0)),
  Abs: (site) => abs(site.value(0)),
  Sqrt: (site) => sqrt(site.value(0)),
  Exp: unary('exp'),
  Log: unary('log'),
  Erf: unary('erf'),

  Relu: unary('relu'),
  Sigmoid: unary('sigmoid'),
  Tanh: unary('tanh'),
  Softplus: unary('softplus'),
  HardSwish: unary('hardSwish'),
  HardSigmoid: hardSigmoid,
  LeakyRelu: (site) => apply('leakyRelu', site.value(0), { alpha: site.float('alpha', 0.01) }),
  Elu: (site) => apply('elu', site.value(0), { alpha: site.float('alpha', 1) }),
  Selu: (site) =>
    mul(apply('elu', site.value(0), { alpha: site.float('alpha', 1.6732632) }), site.float('gamma', 1.050701)),
  Gelu: (site) => apply(site.choice('approximate', 'none', 'tanh') === 'none' ? 'gelu' : 'geluTanh', site.value(0)),
  Mish: (site) => mul(site.value(0), apply('tanh', apply('softplus', site.value(0)))),
  Softsign: (site) => div(site.value(0), add(abs(site.value(0)), 1)),
  PRelu: binary((x, slope) => where(greater(x, 0), x, mul(x, slope))),
  Dropout: dropout,

  Equal: binary(equal),
  Greater: binary(greater),
  GreaterOrEqual: binary(greaterEqual),
  Less: binary((a, b) => greater(b, a)),
  LessOrEqual: binary((a, b) => greaterEqual(b, a)),
  IsNaN: (site) => not(greaterEqual(site.value(0), site.value(0))),
  Not: (site) => not(site.value(0)),
  And: binary(mul),
  Or: binary(maximum),
  Where: (site) => where(site.value(0), site.value(1), site.value(2)),
  Cast: castTo,
  CastLike: (site) => cast(site.value(0), site.value(1).type),

  Floor: (site) => fold(site.known(0), Math.floor),
  Ceil: (site) => fold(site.known(0), Math.ceil),
  Mod: modulo,
};
