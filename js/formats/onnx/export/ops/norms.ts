// Norms and softmax. Ours work on the last axis, wherever that is stored.

import type { Rule, Site } from '../site.js';
import { channelsFirst, range, type Order, type Storage } from '../value.js';
import type { Writer } from '../writer.js';

const epsilonOf = (site: Site): number => site.number('epsilon', 1e-5);

/** Applies the weight and the bias, as far as the norm has them. */
function scaleAndShift(normal: string, order: Order, site: Site, writer: Writer): Storage {
  const name = site.inputs
    .slice(1)
    .reduce((x, operand, index) => writer.node(['Mul', 'Add'][index], [x, operand.alignedWith(order)]), normal);
  return { name, order };
}

function divideByRootMeanSquare(x: string, site: Site, writer: Writer): Storage {
  const [input] = site.inputs;
  const meanSquare = writer.node('ReduceMean', [writer.node('Mul', [x, x])], { axes: [input.placeOf(-1)] });
  const root = writer.node('Sqrt', [writer.node('Add', [meanSquare, writer.floats(epsilonOf(site))])]);
  return scaleAndShift(writer.node('Div', [x, root]), input.order, site, writer);
}

export const NORMS: Record<string, Rule> = {
  batchNorm(site, writer) {
    const order = channelsFirst(site.dims.length);
    const inputs = [site.inputs[0].arranged(order), ...site.weights];
    return { name: writer.node('BatchNormalization', inputs, { epsilon: { float: epsilonOf(site) } }), order };
  },

  layerNorm(site, writer) {
    const [x] = site.inputs;
    const place = x.placeOf(-1);
    if (place === x.rank && site.inputs.length > 1) {
      const settings = { axis: -1, epsilon: { float: epsilonOf(site) } };
      return { name: writer.node('LayerNormalization', [x.stored, ...site.weights], settings), order: x.order };
    }
    const mean = writer.node('ReduceMean', [x.stored], { axes: [place] });
    return divideByRootMeanSquare(writer.node('Sub', [x.stored, mean]), site, writer);
  },

  rmsNorm: (site, writer) => divideByRootMeanSquare(site.inputs[0].stored, site, writer),

  // An instance norm with a channel for each group, as PyTorch's exporter has it.
  groupNorm(site, writer) {
    const order = channelsFirst(site.dims.length);
    const x = site.inputs[0].arranged(order);
    const given = site.number('groups', 1);
    const groups = given > 0 ? given : site.dims[order[0]];
    const neutral = [1, 0].map((value) => writer.floats(range(groups).map(() => value)));
    const normalize = (inputs: string[]) =>
      writer.node('InstanceNormalization', inputs, { epsilon: { float: epsilonOf(site) } });
    if (given === 0) return { name: normalize([x, ...site.weights, ...neutral.slice(site.weights.length)]), order };

    const normal = normalize([writer.node('Reshape', [x, writer.ints([0, groups, -1])]), ...neutral]);
    return scaleAndShift(writer.node('Reshape', [normal, writer.node('Shape', [x])]), order, site, writer);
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
