// The file's images are [batch, channels, height, width], and the graph's are [height, width, channels].

import { describe } from '../../../../base/errors.js';
import type { Tensor } from '../../../../graph/tensor.js';
import { damaged, unsupported } from '../refusals.js';
import type { Site } from '../site.js';
import { Known } from '../values/known.js';
import { checkWithinSample } from '../values/layout.js';
import { Live } from '../values/live.js';
import { fixed, perSample, range, type Size } from '../values/size.js';

const CHANNELS_LAST = [2, 3, 1];
const MOST_IMAGES = 64;
/** As in the core. */
const LARGEST_SETTING = 1 << 15;

/** Input `at`, which all the samples must share. */
export function weightAt(site: Site, at: number): Live {
  const weight = site.live(at);
  if (!weight.isBatched) return weight.unrolled();
  throw unsupported(`needs a weight for ${describe(site.node.inputs[at])}, which depends on the model's inputs`);
}

/** The graph's ops take one image for each sample, so a sample of several is taken apart. */
export function eachImage(images: Live, apply: (image: Live) => Live): Live {
  const whole = images.unrolled();
  if (perSample(whole.shape[0]) === 1) return apply(whole);
  const count = fixed(whole.shape[0]);
  if (count > MOST_IMAGES) throw unsupported(`has more than ${MOST_IMAGES} images in a sample`);
  return Live.concat(
    range(count).map((at) => apply(whole.slice(0, at, 1))),
    0,
  );
}

/** Applies an op of the graph to images of two axes, or of one. `sizes` are the result's, from its channels on. */
export function mapImages(x: Live, sizes: readonly Size[], apply: (image: Tensor) => Tensor): Live {
  checkWithinSample(x, range(x.rank).slice(1));
  if (x.rank === 3) {
    const [[batch, channels, width], [filters, outputs]] = [x.shape, sizes];
    return mapImages(x.reshape([batch, channels, 1, width]), [filters, 1, outputs], apply).reshape([batch, ...sizes]);
  }
  if (x.rank !== 4) throw unsupported(`works on ${x.rank - 2} axes, and we have it for one or two`);
  const [channels, height, width] = sizes;
  return eachImage(x, (image) =>
    image.resized(apply(image.arranged(CHANNELS_LAST)), CHANNELS_LAST, { 1: channels, 2: height, 3: width }),
  );
}

/** How a window moves along one axis. */
export interface Sweep {
  size: number;
  taps: number;
  stride: number;
  dilation: number;
  before: number;
  after: number;
}

export const reachOf = ({ taps, dilation }: Sweep): number => (taps - 1) * dilation + 1;

export function countWindows(sweep: Sweep): number {
  const count = Math.floor((sweep.size + sweep.before + sweep.after - reachOf(sweep)) / sweep.stride) + 1;
  if (count < 1) throw damaged(`has a window of ${reachOf(sweep)}, which does not fit in ${sweep.size}`);
  return count;
}

export function readSettings(site: Site, name: string, count: number, least: number): number[] {
  const values = site.ints(name) ?? range(count).fill(least);
  if (values.length !== count || values.some((value) => value < least || value > LARGEST_SETTING)) {
    throw damaged(`needs ${count} numbers from ${least} to ${LARGEST_SETTING} for its ${name}`);
  }
  return values;
}

/** Splits padding between the two ends of an axis, as `auto_pad` says. */
export function splitPadding(sweep: Sweep, total: number, isExtraAfter: boolean): Sweep {
  const before = (isExtraAfter ? Math.floor : Math.ceil)(total / 2);
  return { ...sweep, before, after: total - before };
}

export const autoPadOf = (site: Site) => site.choice('auto_pad', 'NOTSET', 'VALID', 'SAME_UPPER', 'SAME_LOWER');

/** The sweeps as the attributes give them, before any `auto_pad`. */
export function readSweeps(site: Site, window: readonly Size[]): Sweep[] {
  const sizes = site.value(0).shape.slice(2).map(fixed);
  if (sizes.length === 0 || window.length !== sizes.length) throw damaged('has a window that does not suit its input');
  const [strides, dilations] = ['strides', 'dilations'].map((name) => readSettings(site, name, sizes.length, 1));
  const pads = readSettings(site, 'pads', 2 * sizes.length, 0);
  return sizes.map((size, at) => ({
    size,
    taps: fixed(window[at]),
    stride: strides[at],
    dilation: dilations[at],
    before: pads[at],
    after: pads[sizes.length + at],
  }));
}

/** The sweeps of a convolution or a pool. */
export function readPaddedSweeps(site: Site, window: readonly Size[]): Sweep[] {
  const mode = autoPadOf(site);
  return readSweeps(site, window).map((sweep) => {
    if (!mode.startsWith('SAME')) return sweep;
    const total = (Math.ceil(sweep.size / sweep.stride) - 1) * sweep.stride + reachOf(sweep) - sweep.size;
    return splitPadding(sweep, Math.max(total, 0), mode === 'SAME_UPPER');
  });
}

/** The attributes of one of the graph's ops. An image of one axis is one row. */
export function windowAttributes(sweeps: Sweep[]) {
  const row: Sweep = { size: 1, taps: 1, stride: 1, dilation: 1, before: 0, after: 0 };
  const both = [row, ...sweeps].slice(-2);
  return {
    size: both.map(({ taps }) => taps),
    strides: both.map(({ stride }) => stride),
    dilation: both.some(({ dilation }) => dilation > 1) ? both.map(({ dilation }) => dilation) : undefined,
    padding: both.flatMap(({ before, after }) => [before, after]),
  };
}

/** One place of a result, as the places of the input that it sums and their weights. */
export type Taps = Map<number, number>;

export function mixTaps(x: Live, axis: number, rows: Taps[]): Live {
  if (rows.every((taps) => taps.size === 1 && [...taps.values()][0] === 1)) {
    return x.take(
      axis,
      rows.map((taps) => [...taps.keys()][0]),
    );
  }
  return x.mix(
    axis,
    Known.build('float', [rows.length, x.shape[axis]], ([row, place]) => rows[row].get(place) ?? 0),
  );
}
