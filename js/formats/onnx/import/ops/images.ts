// The file's images are [batch, channels, height, width], and the graph's are [height, width, channels].

import { WT_MAX_SETTING } from '#core';
import { describe } from '../../../../base/errors.js';
import type { Tensor } from '../../../../graph/tensor.js';
import type { NodeContext } from '../context.js';
import { damaged, unsupported } from '../refusals.js';
import { checkWithinSample } from '../values/layout.js';
import { fixed, perSample, range, type Size } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';

const CHANNELS_LAST = [2, 3, 1];
const MOST_IMAGES = 64;

/** Input `at`, which all the samples must share. */
export function weightAt(ctx: NodeContext, at: number): Symbolic {
  const weight = ctx.symbolic(at);
  if (!weight.isBatched) return weight.unrolled();
  throw unsupported(`needs a weight for ${describe(ctx.node.inputs[at])}, which depends on the model's inputs`);
}

/** The graph's ops take one image for each sample, so a sample of several is taken apart. */
export function eachImage(images: Symbolic, apply: (image: Symbolic) => Symbolic): Symbolic {
  const whole = images.unrolled();
  if (perSample(whole.shape[0]) === 1) return apply(whole);
  const count = fixed(whole.shape[0]);
  if (count > MOST_IMAGES) throw unsupported(`has more than ${MOST_IMAGES} images in a sample`);
  const results = range(count).map((at) => apply(whole.slice(0, at, 1)));
  return Symbolic.concat(results, 0);
}

/** Applies an op of the graph to images of two axes, or of one. `sizes` are the result's, from its channels on. */
export function mapImages(x: Symbolic, sizes: readonly Size[], apply: (image: Tensor) => Tensor): Symbolic {
  checkWithinSample(x, range(x.rank).slice(1));
  if (x.rank === 3) {
    const [batch, channels, width] = x.shape;
    const [filters, outputs] = sizes;
    return mapImages(x.reshape([batch, channels, 1, width]), [filters, 1, outputs], apply).reshape([batch, ...sizes]);
  }
  if (x.rank !== 4) throw unsupported(`works on ${x.rank - 2} axes, and we have it for one or two`);
  const [channels, height, width] = sizes;
  return eachImage(x, (image) =>
    image.resized(apply(image.arranged(CHANNELS_LAST)), CHANNELS_LAST, { 1: channels, 2: height, 3: width }),
  );
}

/** How a window moves along one axis. */
export interface WindowDim {
  size: number;
  taps: number;
  stride: number;
  dilation: number;
  before: number;
  after: number;
}

export const dilatedSize = ({ taps, dilation }: WindowDim): number => (taps - 1) * dilation + 1;

export function countWindows(dim: WindowDim): number {
  const count = Math.floor((dim.size + dim.before + dim.after - dilatedSize(dim)) / dim.stride) + 1;
  if (count < 1) throw damaged(`has a window of ${dilatedSize(dim)}, which does not fit in ${dim.size}`);
  return count;
}

export function readSettings(ctx: NodeContext, name: string, count: number, least: number): number[] {
  const values = ctx.ints(name) ?? range(count).fill(least);
  if (values.length !== count || values.some((value) => value < least || value > WT_MAX_SETTING)) {
    throw damaged(`needs ${count} numbers from ${least} to ${WT_MAX_SETTING} for its ${name}`);
  }
  return values;
}

/** Splits padding between the two ends of an axis, as `auto_pad` says. */
export function splitPadding(dim: WindowDim, total: number, isExtraAfter: boolean): WindowDim {
  const before = (isExtraAfter ? Math.floor : Math.ceil)(total / 2);
  return { ...dim, before, after: total - before };
}

export const autoPadOf = (ctx: NodeContext) => ctx.choice('auto_pad', 'NOTSET', 'VALID', 'SAME_UPPER', 'SAME_LOWER');

/** The window as the attributes give it, before any `auto_pad`. */
export function readWindow(ctx: NodeContext, window: readonly Size[]): WindowDim[] {
  const sizes = ctx.value(0).shape.slice(2).map(fixed);
  if (sizes.length === 0 || window.length !== sizes.length) throw damaged('has a window that does not suit its input');
  const [strides, dilations] = ['strides', 'dilations'].map((name) => readSettings(ctx, name, sizes.length, 1));
  const pads = readSettings(ctx, 'pads', 2 * sizes.length, 0);
  return sizes.map((size, at) => ({
    size,
    taps: fixed(window[at]),
    stride: strides[at],
    dilation: dilations[at],
    before: pads[at],
    after: pads[sizes.length + at],
  }));
}

/** The window of a convolution or a pool. */
export function readPaddedWindow(ctx: NodeContext, window: readonly Size[]): WindowDim[] {
  const mode = autoPadOf(ctx);
  return readWindow(ctx, window).map((dim) => {
    if (!mode.startsWith('SAME')) return dim;
    const total = (Math.ceil(dim.size / dim.stride) - 1) * dim.stride + dilatedSize(dim) - dim.size;
    return splitPadding(dim, Math.max(total, 0), mode === 'SAME_UPPER');
  });
}

/** The attributes of one of the graph's ops. An image of one axis is one row. */
export function windowAttributes(dims: WindowDim[]) {
  const row: WindowDim = { size: 1, taps: 1, stride: 1, dilation: 1, before: 0, after: 0 };
  const both = [row, ...dims].slice(-2);
  return {
    size: both.map(({ taps }) => taps),
    strides: both.map(({ stride }) => stride),
    dilation: both.some(({ dilation }) => dilation > 1) ? both.map(({ dilation }) => dilation) : undefined,
    padding: both.flatMap(({ before, after }) => [before, after]),
  };
}

/** One place of a result, as the places of the input that it sums and their weights. */
export type Taps = Map<number, number>;

export function mixTaps(x: Symbolic, axis: number, rows: Taps[]): Symbolic {
  const picksOnly = rows.every((taps) => taps.size === 1 && [...taps.values()][0] === 1);
  const picked = rows.map((taps) => [...taps.keys()][0]);
  return picksOnly ? x.take(axis, picked) : x.mix(axis, rows.length, (row, place) => rows[row].get(place) ?? 0);
}
