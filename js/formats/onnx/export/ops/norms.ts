// Norms and softmax. Ours work on the last axis, wherever that is stored.

import type { Rule, OpContext } from '../context.js';
import { channelsFirst, range, type Order, type Storage } from '../value.js';
import type { Writer } from '../writer.js';

const epsilonOf = (ctx: OpContext): number => ctx.number('epsilon', 1e-5);

/** Applies the weight and the bias, as far as the norm has them. */
function scaleAndShift(normal: string, order: Order, ctx: OpContext, writer: Writer): Storage {
  const name = ctx.inputs
    .slice(1)
    .reduce((x, operand, index) => writer.node(['Mul', 'Add'][index], [x, operand.alignedWith(order)]), normal);
  return { name, order };
}

function overRootMeanSquare(x: string, axis: number, ctx: OpContext, writer: Writer): string {
  const meanSquare = writer.node('ReduceMean', [writer.node('Mul', [x, x])], { axes: [axis] });
  return writer.node('Div', [
    x,
    writer.node('Sqrt', [writer.node('Add', [meanSquare, writer.floats(epsilonOf(ctx))])]),
  ]);
}

function divideByRootMeanSquare(x: string, ctx: OpContext, writer: Writer): Storage {
  const [input] = ctx.inputs;
  return scaleAndShift(overRootMeanSquare(x, input.placeOf(-1), ctx, writer), input.order, ctx, writer);
}

export const NORMS: Record<string, Rule> = {
  batchNorm(ctx, writer) {
    const order = channelsFirst(ctx.dims.length);
    const inputs = [ctx.inputs[0].arranged(order), ...ctx.weights];
    return { name: writer.node('BatchNormalization', inputs, { epsilon: { float: epsilonOf(ctx) } }), order };
  },

  layerNorm(ctx, writer) {
    const [x] = ctx.inputs;
    const place = x.placeOf(-1);
    if (place === x.rank && ctx.inputs.length > 1) {
      const settings = { axis: -1, epsilon: { float: epsilonOf(ctx) } };
      return { name: writer.node('LayerNormalization', [x.stored, ...ctx.weights], settings), order: x.order };
    }
    const mean = writer.node('ReduceMean', [x.stored], { axes: [place] });
    return divideByRootMeanSquare(writer.node('Sub', [x.stored, mean]), ctx, writer);
  },

  rmsNorm(ctx, writer) {
    const [x] = ctx.inputs;
    const groups = ctx.number('groups', 1);
    if (groups === 1) return divideByRootMeanSquare(x.stored, ctx, writer);
    const rows = writer.node('Reshape', [x.plain, writer.ints([-1, x.dims[x.rank - 1] / groups])]);
    const scaled = writer.node('Mul', [overRootMeanSquare(rows, 1, ctx, writer), ctx.weights[0]]);
    return { name: writer.node('Reshape', [scaled, writer.node('Shape', [x.plain])]) };
  },

  // An instance norm with a channel for each group, as PyTorch's exporter has it.
  groupNorm(ctx, writer) {
    const order = channelsFirst(ctx.dims.length);
    const x = ctx.inputs[0].arranged(order);
    const given = ctx.number('groups', 1);
    const groups = given > 0 ? given : ctx.dims[order[0]];
    const neutral = [1, 0].map((value) => writer.floats(range(groups).map(() => value)));
    const normalize = (inputs: string[]) =>
      writer.node('InstanceNormalization', inputs, { epsilon: { float: epsilonOf(ctx) } });
    if (given === 0) return { name: normalize([x, ...ctx.weights, ...neutral.slice(ctx.weights.length)]), order };

    const normal = normalize([writer.node('Reshape', [x, writer.ints([0, groups, -1])]), ...neutral]);
    return scaleAndShift(writer.node('Reshape', [normal, writer.node('Shape', [x])]), order, ctx, writer);
  },

  batchRange({ inputs: [{ stored, order }] }, writer) {
    const lowest = writer.node('ReduceMin', [stored], { keepdims: 0 });
    const span = writer.node('Sub', [writer.node('ReduceMax', [stored], { keepdims: 0 }), lowest]);
    const divisor = writer.node('Where', [writer.node('Greater', [span, writer.floats(0)]), span, writer.floats(1)]);
    return { name: writer.node('Div', [writer.node('Sub', [stored, lowest]), divisor]), order };
  },

  softmax: ({ inputs: [x] }, writer) => ({
    name: writer.node('Softmax', [x.stored], { axis: x.placeOf(-1) }),
    order: x.order,
  }),
};
