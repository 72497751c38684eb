// Ops that move values about, and sums over axes.

import { OPEN } from '../../../../base/shape.js';
import type { Rule, Site } from '../site.js';
import { range, type Storage } from '../value.js';
import type { Writer } from '../writer.js';

/** As a Slice's end, it lies beyond any axis. */
export const FAR = 2 ** 31 - 1;

export function slice(writer: Writer, x: string, place: number, start: number, end: number, step = 1): string {
  return writer.node('Slice', [x, ...[start, end, place, step].map((each) => writer.ints([each]))]);
}

const unchanged: Rule = ({ inputs: [x] }) => x;

function reduce(site: Site, write: (x: string, places: number[], keepdims: number) => string): Storage {
  const [x] = site.inputs;
  const places = [...new Set(site.numbers('axes', range(x.rank)).map((axis) => x.placeOf(axis)))];
  if (places.length === 0) return x;
  const name = write(x.stored, places, Number(site.flag('keep')));
  if (site.flag('keep')) return { name, order: x.order };
  const left = x.order.filter((axis) => !places.includes(x.placeOf(axis)));
  return { name, order: left.map((axis) => left.filter((other) => other < axis).length) };
}

export const SHAPES: Record<string, Rule> = {
  dropout: unchanged,
  stopGradient: unchanged,

  permute(site) {
    const [{ name, order, isBare }] = site.inputs;
    const axes = site.numbers('axes');
    return { name, order: order.map((axis) => axes.indexOf(axis)), isBare };
  },

  // 0 and -1 mean in ONNX what they do in our attribute.
  reshape(site, writer) {
    const given = site.numbers('shape');
    const sizes = site.dims.map((size, axis) => (size === OPEN ? given[axis] : size));
    return { name: writer.node('Reshape', [site.inputs[0].plain, writer.ints([0, ...sizes])]) };
  },

  slice(site, writer) {
    const [x] = site.inputs;
    const [start, end] = [site.number('start'), site.number('end', FAR)].map(Math.floor);
    return { name: slice(writer, x.stored, x.placeOf(site.number('axis', -1)), start, end), order: x.order };
  },

  concat(site, writer) {
    const [first] = site.inputs;
    const parts = site.inputs.map((part) => part.arranged(first.order));
    return { name: writer.node('Concat', parts, { axis: first.placeOf(site.number('axis', -1)) }), order: first.order };
  },

  sum: (site, writer) =>
    reduce(site, (x, places, keepdims) => writer.node('ReduceSum', [x, writer.ints(places)], { keepdims })),
  mean: (site, writer) => reduce(site, (x, axes, keepdims) => writer.node('ReduceMean', [x], { axes, keepdims })),
};
