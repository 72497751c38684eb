import { WT_MAX_SETTING } from '#core';
import { node } from '../../../../graph/tensor.js';
import { axesIn, required, type NodeContext } from '../context.js';
import { damaged, unsupported } from '../refusals.js';
import { Constant } from '../values/constant.js';
import { fixed, isFixed, range, withSize } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import { concat, take, toSymbolic, type Value } from '../values/value.js';
import { mapImages } from './images.js';

type AxisPads = readonly [before: number, after: number];
type Mode = 'constant' | keyof typeof SOURCES;

const wrap = (place: number, size: number): number => ((place % size) + size) % size;

/** Where the value at a place outside an axis comes from. */
const SOURCES = {
  edge: (place: number, size: number) => Math.min(Math.max(place, 0), size - 1),
  reflect: (place: number, size: number) => size - 1 - Math.abs(wrap(place, 2 * size - 2 || 1) - (size - 1)),
  wrap,
};

function crop(x: Value, axis: number, sides: AxisPads): Value {
  const [before, after] = sides.map((size) => Math.max(-size, 0));
  return before + after === 0 ? x : take(x, axis, range(Math.max(fixed(x.shape[axis]) - before - after, 0), before));
}

function padAxis(x: Value, axis: number, [before, after]: AxisPads, mode: Mode, value: number): Value {
  if (before + after === 0) return x;
  const size = fixed(x.shape[axis]);
  if (mode !== 'constant') {
    const places = range(before + size + after, -before).map((at) => SOURCES[mode](at, size));
    return take(x, axis, places);
  }
  const filler = Constant.scalar(value, x.type);
  const fill = (count: number): Value[] =>
    count === 0 ? [] : [(x instanceof Constant ? filler : toSymbolic(filler)).expand(withSize(x.shape, axis, count))];
  return concat([...fill(before), x, ...fill(after)], axis);
}

/** The graph's own op, which a convolution after it can take in, if the padding is around channels-first images. */
function padImages(x: Symbolic, sides: AxisPads[], mode: Mode, value: number): Symbolic | undefined {
  const outer = sides.slice(0, 2);
  const inner = sides.slice(2);
  const sizes = x.shape.slice(2);
  if (inner.length < 1 || inner.length > 2 || outer.flat().some(Boolean) || !inner.flat().some(Boolean))
    return undefined;
  if (!sizes.every(isFixed) || !isFixed(x.shape[1])) return undefined;
  const mirrors = mode === 'reflect' && inner.every((each, at) => Math.max(...each) < sizes[at]);
  if (!mirrors && !(mode === 'constant' && Number.isFinite(value))) return undefined;
  const padding = [0, 0, ...inner.flat()].slice(-4);
  const attributes = mirrors ? { padding, mode: 1 } : { padding, mode: 0, value };
  const padded = sizes.map((size, at) => inner[at][0] + size + inner[at][1]);
  return mapImages(x, [x.shape[1], ...padded], (image) => node('pad', [image], attributes));
}

export function pad(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const mode = ctx.choice('mode', 'constant', 'reflect', 'edge', 'wrap');
  const value = ctx.number('value', 2, 0);
  const all = range(x.shape.length);
  const pads = required('pads', ctx.list('pads', 1));
  const axes = axesIn(all.length, ctx.list('axes', 3) ?? all);
  if (pads.length !== 2 * axes.length || !pads.every(Number.isInteger)) throw damaged('needs two pads for each axis');
  if (pads.some((size) => size > WT_MAX_SETTING)) throw unsupported(`pads by more than ${WT_MAX_SETTING}`);
  const given = all.map((axis): AxisPads => {
    const at = axes.indexOf(axis);
    return at < 0 ? [0, 0] : [pads[at], pads[axes.length + at]];
  });
  const cropped = given.reduce((part, sides, axis) => crop(part, axis, sides), x);
  const sides = given.map(([before, after]): AxisPads => [Math.max(before, 0), Math.max(after, 0)]);
  return (
    (cropped instanceof Symbolic && padImages(cropped, sides, mode, value)) ||
    sides.reduce((part, each, axis) => padAxis(part, axis, each, mode, value), cropped)
  );
}
