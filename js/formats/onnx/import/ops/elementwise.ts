import type { Attributes } from '../../../../graph/spec.js';
import { DATA_TYPES } from '../../messages.js';
import type { Lowering, NodeContext } from '../context.js';
import { unsupported } from '../refusals.js';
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
import { Constant, type ElementType } from '../values/constant.js';
import { broadcast, fixed, isFixed, type Size } from '../values/size.js';
import { expand, scalarOf, toSymbolic, type Value } from '../values/value.js';

const LARGEST_WHOLE_POWER = 1 << 10;

const apply = (op: string, x: Value, attributes?: Attributes): Value => toSymbolic(x).unary(op, attributes);

function fold(x: Constant, compute: (value: number) => number): Constant {
  return Constant.build(x.type, x.shape, (index) => compute(fixed(x.at(index))));
}

function unary(op: string): Lowering {
  return (ctx) => apply(op, ctx.value(0));
}

function binary(combine: (a: Value, b: Value) => Value): Lowering {
  return (ctx) => combine(ctx.value(0), ctx.value(1));
}

/** Exporters work out the scale of attention from a shape. */
export const sqrt = (x: Value): Value => (x instanceof Constant ? fold(x, Math.sqrt) : apply('sqrt', x));
export const abs = (x: Value): Value => (x instanceof Constant ? fold(x, Math.abs) : apply('abs', x));

const truncate = (size: Size): Size => (isFixed(size) ? Math.trunc(size) : size);

function cast(x: Value, type: ElementType): Value {
  if (type === x.type) return x;
  if (type === 'bool') return not(equal(x, 0));
  if (type === 'float' || x.type === 'bool') return x.as(type);
  if (x instanceof Constant) return new Constant(type, x.shape, Array.from(x.values, truncate));
  if (Number.isInteger(scalarOf(x))) return x.as(type);
  throw unsupported("rounds numbers that come from the model's inputs");
}

function which(x: Constant, test: (value: number) => boolean): Value {
  return fold(x, (value) => Number(test(value))).as('bool');
}

const isOdd = (value: number): boolean => Math.abs(value % 2) === 1;

/** By repeated squaring, which is exact for whole numbers. */
function wholePower(x: Value, exponents: Constant): Value {
  const last = where(which(exponents, isOdd), x, Constant.scalar(1, x.type));
  if (exponents.numbers.every((each) => each <= 1)) return last;
  const halves = fold(exponents, (each) => Math.floor(each / 2));
  return mul(wholePower(apply('square', x), halves), last);
}

/** Only a whole exponent takes a negative base, and only an odd one keeps its sign. */
function realPower(x: Value, exponents: Constant): Value {
  if (x.type !== 'float') throw unsupported('raises whole numbers to a power that is not one');
  if (scalarOf(exponents) === 0.5) return sqrt(x);
  const unsigned = where(which(exponents, Number.isInteger), abs(x), x);
  const isZero = which(exponents, (each) => each === 0);
  const base = where(isZero, Constant.scalar(1), unsigned);
  const size = apply('exp', mul(apply('log', base), exponents));
  return where(which(exponents, isOdd), where(greater(0, x), mul(size, -1), size), size);
}

function power(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const exponents = ctx.constant(1).as('float');
  const shape = broadcast(x.shape, exponents.shape);
  if (x instanceof Constant) {
    const powers = Constant.build('float', shape, (index) => fixed(x.at(index)) ** fixed(exponents.at(index)));
    return cast(powers, x.type);
  }
  const isWhole = exponents.numbers.every((each) => Number.isInteger(each) && each >= 0 && each < LARGEST_WHOLE_POWER);
  return expand((isWhole ? wholePower : realPower)(x, exponents), shape);
}

function clip(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const [least, most] = ['min', 'max'].map(
    (name, at) => ctx.inputs[at + 1] ?? (ctx.has(name) ? Constant.scalar(ctx.float(name, 0)) : undefined),
  );
  if (!(x instanceof Constant) && scalarOf(least) === 0 && scalarOf(most) === 6) return apply('relu6', x);
  const raised = least ? maximum(x, least) : x;
  return most ? minimum(raised, most) : raised;
}

function hardSigmoid(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const alpha = ctx.float('alpha', 0.2);
  const beta = ctx.float('beta', 0.5);
  const isOurs = Math.abs(alpha - 1 / 6) < 1e-6 && beta === 0.5;
  return apply('hardSigmoid', isOurs ? x : apply('affine', x, { alpha: 6 * alpha, beta: 6 * beta - 3 }));
}

function dropout(ctx: NodeContext): Value[] {
  const x = ctx.value(0);
  const rate = ctx.number('ratio', 1, 0.5);
  const hasSeed = !Number.isNaN(ctx.int('seed', NaN));
  const isActive = ctx.inputs[2] !== undefined && ctx.constant(2).numbers[0] !== 0 && rate > 0;
  if (!isActive) return [x, expand(Constant.scalar(1, 'bool'), x.shape)];
  if (hasSeed) throw unsupported('asks for the random numbers of a seed of its own');
  return [toSymbolic(x).unrolled().batched().unary('dropout', { rate })];
}

function modulo(ctx: NodeContext): Value {
  const a = ctx.constant(0);
  const b = ctx.constant(1);
  const followsDividend = ctx.int('fmod', 0);
  return Constant.build(a.type, broadcast(a.shape, b.shape), (index) => {
    const divisor = fixed(b.at(index));
    const rest = fixed(a.at(index)) % divisor;
    return followsDividend || rest === 0 || Math.sign(rest) === Math.sign(divisor) ? rest : rest + divisor;
  });
}

function castTo(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const to = ctx.int('to');
  if (to === DATA_TYPES.uint8 || to === DATA_TYPES.int8) throw unsupported('casts to 8 bits');
  return cast(x, elementTypeOf(to));
}

export const ELEMENTWISE: Record<string, Lowering> = {
  Add: binary(add),
  Sub: binary(sub),
  Mul: binary(mul),
  Div: binary(div),
  Pow: power,
  Sum: ({ values }) => values.reduce(add),
  Mean: ({ values }) => div(values.reduce(add), values.length),
  Max: ({ values }) => values.reduce(maximum),
  Min: ({ values }) => values.reduce(minimum),
  Clip: clip,
  Neg: (ctx) => mul(ctx.value(0), -1),
  Reciprocal: (ctx) => div(1, ctx.value(0)),
  Abs: (ctx) => abs(ctx.value(0)),
  Sqrt: (ctx) => sqrt(ctx.value(0)),
  Exp: unary('exp'),
  Log: unary('log'),
  Erf: unary('erf'),

  Relu: unary('relu'),
  Sigmoid: unary('sigmoid'),
  Tanh: unary('tanh'),
  Softplus: unary('softplus'),
  HardSwish: unary('hardSwish'),
  HardSigmoid: hardSigmoid,
  LeakyRelu: (ctx) => apply('leakyRelu', ctx.value(0), { alpha: ctx.float('alpha', 0.01) }),
  Elu: (ctx) => apply('elu', ctx.value(0), { alpha: ctx.float('alpha', 1) }),
  Selu: (ctx) =>
    mul(apply('elu', ctx.value(0), { alpha: ctx.float('alpha', 1.6732632) }), ctx.float('gamma', 1.050701)),
  Gelu: (ctx) => apply(ctx.choice('approximate', 'none', 'tanh') === 'none' ? 'gelu' : 'geluTanh', ctx.value(0)),
  Mish: (ctx) => mul(ctx.value(0), apply('tanh', apply('softplus', ctx.value(0)))),
  Softsign: (ctx) => div(ctx.value(0), add(abs(ctx.value(0)), 1)),
  PRelu: binary((x, slope) => where(greater(x, 0), x, mul(x, slope))),
  Dropout: dropout,

  Equal: binary(equal),
  Greater: binary(greater),
  GreaterOrEqual: binary(greaterEqual),
  Less: binary((a, b) => greater(b, a)),
  LessOrEqual: binary((a, b) => greaterEqual(b, a)),
  IsNaN: (ctx) => not(greaterEqual(ctx.value(0), ctx.value(0))),
  Not: (ctx) => not(ctx.value(0)),
  And: binary(mul),
  Or: binary(maximum),
  Where: (ctx) => where(ctx.value(0), ctx.value(1), ctx.value(2)),
  Cast: castTo,
  CastLike: (ctx) => cast(ctx.value(0), ctx.value(1).type),

  Floor: (ctx) => fold(ctx.constant(0), Math.floor),
  Ceil: (ctx) => fold(ctx.constant(0), Math.ceil),
  Mod: modulo,
};
