// Products of matrices, and rows of tables. Weights keep their layouts: runtimes fold what is computed from them alone.

import { sameShape } from '../../../../base/shape.js';
import { DATA_TYPES } from '../../messages.js';
import type { Rule } from '../context.js';
import { range } from '../value.js';
import { IMAGE_ORDER } from './images.js';

export const PRODUCTS: Record<string, Rule> = {
  dense(ctx, writer) {
    const [x] = ctx.inputs;
    const [weight, ...bias] = ctx.weights;
    const isTransposed = ctx.flag('transposed');
    if (x.rank === 1)
      return { name: writer.node('Gemm', [x.plain, weight, ...bias], { transB: Number(!isTransposed) }) };

    const flipped = writer.node('Transpose', [weight], { perm: [1, 0] });
    if (sameShape(x.order, IMAGE_ORDER)) {
      const filters = writer.node('Unsqueeze', [isTransposed ? flipped : weight, writer.ints([2, 3])]);
      return { name: writer.node('Conv', [x.stored, filters, ...bias], { kernel_shape: [1, 1] }), order: x.order };
    }
    const product = writer.node('MatMul', [x.plain, isTransposed ? weight : flipped]);
    return { name: bias.length > 0 ? writer.node('Add', [product, ...bias]) : product };
  },

  matMul({ inputs: [left, right] }, writer) {
    if (right.isBare && right.rank === 2) return { name: writer.node('MatMul', [left.plain, right.bare]) };
    const order = range(Math.max(left.rank, right.rank));
    const product = writer.node('MatMul', [left.arranged(order), right.arranged(order)]);
    return { name: left.rank === 1 ? writer.node('Squeeze', [product, writer.ints([1])]) : product };
  },

  embedding(ctx, writer) {
    const { plain } = ctx.inputs[0];
    const ids = ctx.flag('realIds') ? writer.node('Cast', [plain], { to: DATA_TYPES.int64 }) : plain;
    return { name: writer.node('Gather', [ctx.weights[0], ids]) };
  },

  positionEmbedding(ctx, writer) {
    const { plain } = ctx.inputs[0];
    const start = writer.ints([ctx.number('offset')]);
    if (ctx.cache) {
      const rows = writer.node('Gather', [ctx.weights[0], writer.node('Add', [ctx.cache.positions, start])]);
      return { name: writer.node('Add', [plain, rows]) };
    }
    const end = writer.node('Add', [writer.node('Shape', [plain], { start: 1, end: 2 }), start]);
    return { name: writer.node('Add', [plain, writer.node('Slice', [ctx.weights[0], start, end, writer.ints([0])])]) };
  },
};
