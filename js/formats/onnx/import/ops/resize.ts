// Resize, in all its modes, is a weighted sum along each axis in turn. Where the weights are those of the graph's own
// op, that op runs, and a convolution after it can take it in.

import { WT_MAX_SETTING } from '#core';
import { node } from '../../../../graph/tensor.js';
import { axesIn, type NodeContext } from '../context.js';
import { damaged, unsupported } from '../refusals.js';
import { where } from '../values/arithmetic.js';
import { Constant } from '../values/constant.js';
import { fixed, isFixed, range } from '../values/size.js';
import type { Symbolic } from '../values/symbolic.js';
import type { Value } from '../values/value.js';
import { mapImages, mixTaps, type Taps } from './images.js';

interface Stretch {
  axis: number;
  from: number;
  to: number;
  /** `to` is `from` times this, rounded. */
  scale: number;
  /** The part of the axis that `tf_crop_and_resize` reads, from 0 to 1. */
  crop: readonly [number, number];
}

/** Where a place of the output lies in the input. */
const COORDINATES = {
  half_pixel: (at, { scale }) => (at + 0.5) / scale - 0.5,
  pytorch_half_pixel: (at, { to, scale }) => (to > 1 ? (at + 0.5) / scale - 0.5 : 0),
  half_pixel_symmetric: (at, { from, to, scale }) => (from - to / scale) / 2 + (at + 0.5) / scale - 0.5,
  tf_half_pixel_for_nn: (at, { scale }) => (at + 0.5) / scale,
  asymmetric: (at, { scale }) => at / scale,
  align_corners: (at, { from, to }) => (to > 1 ? (at * (from - 1)) / (to - 1) : 0),
  tf_crop_and_resize: (at, { from, to, crop: [start, end] }) =>
    (from - 1) * (start + (end - start) * (to > 1 ? at / (to - 1) : 0.5)),
} satisfies Record<string, (at: number, stretch: Stretch) => number>;

const ROUNDINGS = {
  round_prefer_floor: (place: number) => Math.ceil(place - 0.5),
  round_prefer_ceil: (place: number) => Math.floor(place + 0.5),
  floor: Math.floor,
  ceil: Math.ceil,
};

interface Method {
  mode: 'nearest' | 'linear' | 'cubic';
  coordinates: keyof typeof COORDINATES;
  rounding?: keyof typeof ROUNDINGS;
  cubicFactor?: number;
  antialias?: number;
  excludesOutside?: number;
}

/** What the graph's op can do, with the attributes that ask for it. */
const OWN_METHODS: [Method, Record<string, number>][] = [
  [{ mode: 'nearest', coordinates: 'asymmetric' }, { nearest: 1 }],
  [{ mode: 'linear', coordinates: 'half_pixel' }, {}],
  [{ mode: 'linear', coordinates: 'align_corners' }, { alignCorners: 1 }],
];

const keysOf = <T extends object>(table: T) => Object.keys(table) as (keyof T & string)[];

function readMethod(ctx: NodeContext): Method {
  const mode = ctx.choice('mode', 'nearest', 'linear', 'cubic');
  if (ctx.file.opset < 11) return { mode, coordinates: 'asymmetric' };
  return {
    mode,
    coordinates: ctx.choice('coordinate_transformation_mode', ...keysOf(COORDINATES)),
    rounding: ctx.choice('nearest_mode', ...keysOf(ROUNDINGS)),
    cubicFactor: ctx.float('cubic_coeff_a', -0.75),
    antialias: ctx.int('antialias', 0),
    excludesOutside: ctx.int('exclude_outside', 0),
  };
}

/** Keys' cubic convolution kernel. */
function cubic(distance: number, a: number): number {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance ** 2 + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

function tapsAt(at: number, stretch: Stretch, method: Method): Taps {
  const centre = COORDINATES[method.coordinates](at, stretch);
  const clamp = (place: number): number => Math.min(Math.max(place, 0), stretch.from - 1);
  // A centre that should be whole, or halfway, may come out just beside that.
  if (method.mode === 'nearest')
    return new Map([[clamp(ROUNDINGS[method.rounding ?? 'floor'](Math.fround(centre))), 1]]);

  const spread = method.antialias ? Math.max(1 / stretch.scale, 1) : 1;
  const radius = Math.ceil((method.mode === 'linear' ? 1 : 2) * spread);
  const taps: Taps = new Map();
  let total = 0;
  for (const place of range(2 * radius, Math.floor(centre) - radius + 1)) {
    const distance = Math.abs(place - centre) / spread;
    const weight = method.mode === 'linear' ? Math.max(1 - distance, 0) : cubic(distance, method.cubicFactor ?? 0);
    if (weight === 0 || (method.excludesOutside && place !== clamp(place))) continue;
    taps.set(clamp(place), (taps.get(clamp(place)) ?? 0) + weight);
    total += weight;
  }
  return new Map([...taps].map(([place, weight]) => [place, weight / total]));
}

const tapsOf = (stretch: Stretch, method: Method): Taps[] => range(stretch.to).map((at) => tapsAt(at, stretch, method));

function readStretches(ctx: NodeContext, x: Symbolic, isCropping: boolean): Stretch[] {
  const axes = axesIn(x.rank, ctx.ints('axes') ?? range(x.rank));
  const listAt = (at: number) => (ctx.inputs[at]?.shape[0] ? Array.from(ctx.constant(at).values) : undefined);
  const scales = listAt(ctx.file.opset < 11 ? 1 : 2);
  const sizes = listAt(3);
  const roi = isCropping ? listAt(1) : undefined;
  if ((sizes ?? scales)?.length !== axes.length) throw damaged('needs a size or a scale for each axis');
  const policy = ctx.choice('keep_aspect_ratio_policy', 'stretch', 'not_larger', 'not_smaller');
  const ratios = axes.map((axis, at) =>
    !sizes ? fixed(scales?.[at] ?? 1) : sizes[at] === x.shape[axis] ? 1 : fixed(sizes[at]) / fixed(x.shape[axis]),
  );
  const common = sizes && policy !== 'stretch' ? (policy === 'not_larger' ? Math.min : Math.max)(...ratios) : undefined;
  return axes.flatMap((axis, at) => {
    const scale = common ?? ratios[at];
    const crop = [fixed(roi?.[at] ?? 0), fixed(roi?.[axes.length + at] ?? 1)] as const;
    if (scale === 1 && crop[0] === 0 && crop[1] === 1) return [];
    const from = fixed(x.shape[axis]);
    const to = sizes ? Math.round(from * scale) : Math.floor(Math.fround(from * scale));
    if (!(to >= 1 && Math.max(from, to) <= WT_MAX_SETTING)) throw unsupported(`cannot make ${to} values of ${from}`);
    return [{ axis, from, to, scale, crop }];
  });
}

function resizeImages(x: Symbolic, stretches: Stretch[], method: Method): Symbolic | undefined {
  if (x.rank !== 4 || !x.shape.slice(1).every(isFixed) || stretches.some(({ axis }) => axis < 2)) return undefined;
  const covers = (a: Taps, b: Taps): boolean =>
    [...a].every(([at, weight]) => Math.abs((b.get(at) ?? 0) - weight) < 1e-6);
  const agrees = (stretch: Stretch, own: Method): boolean => {
    const ours = tapsOf({ ...stretch, scale: stretch.to / stretch.from }, own);
    return tapsOf(stretch, method).every((taps, at) => covers(taps, ours[at]) && covers(ours[at], taps));
  };
  const [, attributes] = OWN_METHODS.find(([own]) => stretches.every((stretch) => agrees(stretch, own))) ?? [];
  const size = [2, 3].map((axis) => stretches.find((each) => each.axis === axis)?.to ?? fixed(x.shape[axis]));
  return attributes && mapImages(x, [x.shape[1], ...size], (image) => node('resize', [image], { size, ...attributes }));
}

function extrapolate(x: Value, stretch: Stretch, value: number): Value {
  const shape = x.shape.map((_, axis) => (axis === stretch.axis ? stretch.to : 1));
  const isInside = Constant.build('bool', shape, (index) => {
    const place = COORDINATES.tf_crop_and_resize(index[stretch.axis], stretch);
    return Number(place >= 0 && place <= stretch.from - 1);
  });
  return where(isInside, x, Constant.scalar(value));
}

export function resize(ctx: NodeContext): Value {
  const x = ctx.symbolic(0);
  const method = readMethod(ctx);
  const outside = ctx.float('extrapolation_value', 0);
  const isCropping = method.coordinates === 'tf_crop_and_resize';
  const stretches = readStretches(ctx, x, isCropping);
  if (stretches.length === 0) return x;
  const resized: Value =
    resizeImages(x, stretches, method) ??
    stretches.reduce((part, stretch) => mixTaps(part, stretch.axis, tapsOf(stretch, method)), x);
  if (!isCropping) return resized;
  return stretches.reduce<Value>((part, stretch) => extrapolate(part, stretch, outside), resized);
}
