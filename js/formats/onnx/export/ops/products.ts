// Products of matrices, and rows of tables. Weights keep their layouts: runtimes fold what is computed from them alone.

import { sameShape } from '../../../../base/shape.js';
import { DATA_TYPES } from '../../messages.js';
import type { Rule } from '../site.js';
import { range } from '../value.js';
import { IMAGE_ORDER } from './images.js';

export const PRODUCTS: Record<string, Rule> = {
  dense(site, writer) {
    const [[x], [weight, ...bias]] = [site.inputs, site.weights];
    const isTransposed = site.flag('transposed');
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

  embedding(site, writer) {
    const { plain } = site.inputs[0];
    const ids = site.flag('realIds') ? writer.node('Cast', [plain], { to: DATA_TYPES.int64 }) : plain;
    return { name: writer.node('Gather', [site.weights[0], ids]) };
  },

  positionEmbedding(site, writer) {
    const { plain } = site.inputs[0];
    const start = writer.ints([site.number('offset')]);
    const end = writer.node('Add', [writer.node('Shape', [plain], { start: 1, end: 2 }), start]);
    return { name: writer.node('Add', [plain, writer.node('Slice', [site.weights[0], start, end, writer.ints([0])])]) };
  },
};
