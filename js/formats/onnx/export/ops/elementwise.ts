// Functions of one or two values, which work on axes in any order.

import { DATA_TYPES } from '../../messages.js';
import type { Rule, OpContext } from '../context.js';
import { range } from '../value.js';
import type { Settings, Writer } from '../writer.js';

function unary(write: (x: string, writer: Writer, ctx: OpContext) => string): Rule {
  return (ctx, writer) => ({ name: write(ctx.inputs[0].stored, writer, ctx), order: ctx.inputs[0].order });
}

/** The result has the order of the first operand that has all of its axes, and for choice of one that is rearranged. */
function binary(write: (a: string, b: string, writer: Writer) => string): Rule {
  return ({ inputs, dims }, writer) => {
    const whole = inputs.filter(({ rank, isBare }) => rank === dims.length && !isBare);
    const leader = whole.find(({ order }) => order.some((axis, place) => axis !== place)) ?? whole.at(0);
    const order = leader?.order ?? range(dims.length);
    const [a, b] = inputs.map((input) => (leader ? input.alignedWith(order) : input.arranged(order)));
    return { name: write(a, b, writer), order };
  };
}

const unaryOp = (opType: string, settings?: Settings) => unary((x, writer) => writer.node(opType, [x], settings));
const binaryOp = (opType: string) => binary((a, b, writer) => writer.node(opType, [a, b]));

const withAlpha = (opType: string) =>
  unary((x, writer, ctx) => writer.node(opType, [x], { alpha: { float: ctx.number('alpha', 1) } }));

const comparison = (opType: string) =>
  binary((a, b, writer) => writer.node('Cast', [writer.node(opType, [a, b])], { to: DATA_TYPES.float32 }));

function silu(x: string, writer: Writer): string {
  return writer.node('Mul', [x, writer.node('Sigmoid', [x])]);
}

/** `x * (1 + step) / 2`, in the order of PyTorch's exporter, which runtimes know and fuse. */
function gelu(x: string, step: string, writer: Writer): string {
  const gated = writer.node('Mul', [x, writer.node('Add', [step, writer.floats(1)])]);
  return writer.node('Mul', [gated, writer.floats(0.5)]);
}

function geluTanh(x: string, writer: Writer): string {
  const cube = writer.node('Mul', [x, writer.node('Mul', [x, x])]);
  const inner = writer.node('Add', [x, writer.node('Mul', [cube, writer.floats(0.044715)])]);
  return gelu(x, writer.node('Tanh', [writer.node('Mul', [inner, writer.floats(Math.sqrt(2 / Math.PI))])]), writer);
}

function affine(x: string, writer: Writer, ctx: OpContext): string {
  const scale = ctx.number('alpha', 1);
  const offset = ctx.number('beta');
  const scaled = scale === 1 ? x : writer.node('Mul', [x, writer.floats(scale)]);
  return offset === 0 ? scaled : writer.node('Add', [scaled, writer.floats(offset)]);
}

export const ELEMENTWISE: Record<string, Rule> = {
  add: binaryOp('Add'),
  sub: binaryOp('Sub'),
  mul: binaryOp('Mul'),
  div: binaryOp('Div'),
  maximum: binaryOp('Max'),
  greater: comparison('Greater'),
  greaterEqual: comparison('GreaterOrEqual'),
  keepWhere: binary((a, b, writer) =>
    writer.node('Where', [writer.node('Cast', [b], { to: DATA_TYPES.bool }), a, writer.floats(0)]),
  ),
  swiglu: binary((gate, up, writer) => writer.node('Mul', [silu(gate, writer), up])),

  relu: unaryOp('Relu'),
  relu6: unary((x, writer) => writer.node('Clip', [x, writer.floats(0), writer.floats(6)])),
  leakyRelu: withAlpha('LeakyRelu'),
  elu: withAlpha('Elu'),
  sigmoid: unaryOp('Sigmoid'),
  tanh: unaryOp('Tanh'),
  silu: unary(silu),
  gelu: unary((x, writer) => gelu(x, writer.node('Erf', [writer.node('Div', [x, writer.floats(Math.SQRT2)])]), writer)),
  geluTanh: unary(geluTanh),
  hardSigmoid: unaryOp('HardSigmoid', { alpha: { float: 1 / 6 }, beta: { float: 0.5 } }),
  hardSwish: unaryOp('HardSwish'),
  softplus: unaryOp('Softplus'),
  erf: unaryOp('Erf'),
  exp: unaryOp('Exp'),
  log: unaryOp('Log'),
  sqrt: unaryOp('Sqrt'),
  square: unary((x, writer) => writer.node('Mul', [x, x])),
  abs: unaryOp('Abs'),
  affine: unary(affine),

  // Two draws of one shape must stay two nodes.
  randomNormal: unary((x, writer) =>
    writer.nodeInto(writer.claim(`${writer.layer}/noise`), 'RandomNormalLike', [x], { dtype: DATA_TYPES.float32 }),
  ),
};
