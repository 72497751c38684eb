import { node, type Tensor } from '../../../../graph/tensor.js';
import { unsupported } from '../refusals.js';
import { expectRank, type Lowering, type Site } from '../site.js';
import { Live } from '../values/live.js';
import { fixed, mismatch, range, same } from '../values/size.js';
import { scalarOf } from '../values/value.js';
import { autoPadOf, countWindows, mapImages, reachOf, readPaddedSweeps, readSettings, readSweeps } from './images.js';
import { splitPadding, weightAt, windowAttributes, type Sweep } from './images.js';

const MOST_TRANSPOSED_GROUPS = 64;

/** PyTorch's newer exporter may give a layer that has no bias one of zeros. */
function biasOf(site: Site, filters: number): Live | undefined {
  const given = site.inputs[2];
  if (given && !same(given.shape, [filters])) throw mismatch('add', [filters], given.shape);
  return !given || scalarOf(given) === 0 ? undefined : weightAt(site, 2);
}

function weightTensors(weight: Live, bias: Live | undefined): Tensor[] {
  const dims = weight.rank === 3 ? [...weight.shape.slice(0, 2), 1, weight.shape[2]] : weight.shape;
  return [weight.arranged(range(weight.rank), dims), ...(bias ? [bias.arranged([0])] : [])];
}

function convolve(site: Site): Live {
  const [x, weight, groups] = [site.live(0), weightAt(site, 1), site.int('group', 1)];
  expectRank(weight, 3);
  const [filters, channels, ...window] = weight.shape.map(fixed);
  const sweeps = readPaddedSweeps(site, window);
  if (channels * groups !== fixed(x.shape[1]) || filters % groups !== 0)
    throw mismatch('convolve', x.shape, weight.shape);
  const { strides, dilation, padding } = windowAttributes(sweeps);
  const attributes = { strides, dilation, padding, groups: groups > 1 ? groups : undefined };
  const bias = biasOf(site, filters);
  return mapImages(x, [filters, ...sweeps.map(countWindows)], (image) =>
    node('conv2d', [image, ...weightTensors(weight, bias)], attributes),
  );
}

const spreadSize = (sweep: Sweep): number => (sweep.size - 1) * sweep.stride + reachOf(sweep);

/** `after` is less by the output padding, and so may be negative. */
function readTransposedSweeps(site: Site, window: number[]): Sweep[] {
  const [mode, sweeps] = [autoPadOf(site), readSweeps(site, window)];
  const extras = readSettings(site, 'output_padding', sweeps.length, 0);
  const wanted = site.ints('output_shape')?.slice(-sweeps.length);
  return sweeps.map((given, at) => {
    const size = wanted?.[at] ?? (mode.startsWith('SAME') ? given.size * given.stride : undefined);
    const total = spreadSize(given) + extras[at] - (size ?? 0);
    const split = total < 0 ? { ...given, before: 0, after: total } : splitPadding(given, total, mode === 'SAME_UPPER');
    const sweep = size === undefined ? given : split;
    return { ...sweep, after: sweep.after - extras[at] };
  });
}

function convolveTransposed(site: Site): Live {
  const [x, weight, groups] = [site.live(0), weightAt(site, 1), site.int('group', 1)];
  expectRank(weight, 3);
  const [channels, filters, ...window] = weight.shape.map(fixed);
  const sweeps = readTransposedSweeps(site, window);
  const sizes = sweeps.map((sweep) => spreadSize(sweep) - sweep.before - sweep.after);
  if (channels !== fixed(x.shape[1]) || groups < 1 || channels % groups !== 0 || sizes.some((size) => size < 1)) {
    throw mismatch('convolve', x.shape, weight.shape);
  }
  if (groups > MOST_TRANSPOSED_GROUPS) throw unsupported(`has more than ${MOST_TRANSPOSED_GROUPS} groups`);
  const { strides, dilation, padding } = windowAttributes(sweeps);
  const outputPadding = [padding[1], padding[3]].map((after) => Math.max(-after, 0));
  const attributes = { strides, dilation, padding: padding.map((size) => Math.max(size, 0)), outputPadding };
  const [bias, share] = [biasOf(site, groups * filters), channels / groups];
  const parts = range(groups).map((group) => {
    const own = [weight.slice(0, group * share, share), bias?.slice(0, group * filters, filters)] as const;
    return mapImages(x.slice(1, group * share, share), [filters, ...sizes], (image) =>
      node('conv2dTranspose', [image, ...weightTensors(...own)], attributes),
    );
  });
  return groups === 1 ? parts[0] : Live.concat(parts, 1);
}

export const CONVOLUTIONS: Record<string, Lowering> = { Conv: convolve, ConvTranspose: convolveTransposed };
