// Ops that move values about, and sums over axes.

import { OPEN } from '../../../../base/shape.js';
import type { Rule, OpContext } from '../context.js';
import { range, type Storage } from '../value.js';
import type { Writer } from '../writer.js';

/** As a Slice's end, it lies beyond any axis. */
export const FAR = 2 ** 31 - 1;

export function slice(writer: Writer, x: string, place: number, start: number, end: number, step = 1): string {
  return writer.node('Slice', [x, ...[start, end, place, step].map((each) => writer.ints([each]))]);
}

const unchanged: Rule = ({ inputs: [x] }) => x;

function reduce(ctx: OpContext, write: (x: string, places: number[], keepdims: number) => string): Storage {
  const [x] = ctx.inputs;
  const places = [...new Set(ctx.numbers('axes', range(x.rank)).map((axis) => x.placeOf(axis)))];
  if (places.length === 0) return x;
  const name = write(x.stored, places, Number(ctx.flag('keep')));
  if (ctx.flag('keep')) return { name, order: x.order };
  const left = x.order.filter((axis) => !places.includes(x.placeOf(axis)));
  return { name, order: left.map((axis) => left.filter((other) => other < axis).length) };
}

export const SHAPES: Record<string, Rule> = {
  dropout: unchanged,
  stopGradient: unchanged,

  permute(ctx) {
    const [{ name, order, isBare }] = ctx.inputs;
    const axes = ctx.numbers('axes');
    return { name, order: order.map((axis) => axes.indexOf(axis)), isBare };
  },

  // 0 and -1 mean in ONNX what they do in our attribute.
  reshape(ctx, writer) {
    const given = ctx.numbers('shape');
    const sizes = ctx.dims.map((size, axis) => (size === OPEN ? given[axis] : size));
    return { name: writer.node('Reshape', [ctx.inputs[0].plain, writer.ints([0, ...sizes])]) };
  },

  slice(ctx, writer) {
    const [x] = ctx.inputs;
    const [start, end] = [ctx.number('start'), ctx.number('end', FAR)].map(Math.floor);
    return { name: slice(writer, x.stored, x.placeOf(ctx.number('axis', -1)), start, end), order: x.order };
  },

  concat(ctx, writer) {
    const [first] = ctx.inputs;
    const parts = ctx.inputs.map((part) => part.arranged(first.order));
    return { name: writer.node('Concat', parts, { axis: first.placeOf(ctx.number('axis', -1)) }), order: first.order };
  },

  sum: (ctx, writer) =>
    reduce(ctx, (x, places, keepdims) => writer.node('ReduceSum', [x, writer.ints(places)], { keepdims })),
  mean: (ctx, writer) => reduce(ctx, (x, axes, keepdims) => writer.node('ReduceMean', [x], { axes, keepdims })),
};
