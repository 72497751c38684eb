import { node, type Tensor } from '../../../../graph/tensor.js';
import { expectRank, type Lowering, type NodeContext } from '../context.js';
import { unsupported } from '../refusals.js';
import { fixed, mismatch, range, same } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import { scalarOf } from '../values/value.js';
import { autoPadOf, countWindows, dilatedSize, mapImages, readPaddedWindow, readSettings } from './images.js';
import { readWindow, splitPadding, weightAt, windowAttributes, type WindowDim } from './images.js';

const MOST_TRANSPOSED_GROUPS = 64;

/** PyTorch's newer exporter may give a layer that has no bias one of zeros. */
function biasOf(ctx: NodeContext, filters: number): Symbolic | undefined {
  const given = ctx.inputs[2];
  if (given && !same(given.shape, [filters])) throw mismatch('add', [filters], given.shape);
  return !given || scalarOf(given) === 0 ? undefined : weightAt(ctx, 2);
}

function weightTensors(weight: Symbolic, bias: Symbolic | undefined): Tensor[] {
  const dims = weight.rank === 3 ? [...weight.shape.slice(0, 2), 1, weight.shape[2]] : weight.shape;
  return [weight.arranged(range(weight.rank), dims), ...(bias ? [bias.arranged([0])] : [])];
}

function convolve(ctx: NodeContext): Symbolic {
  const x = ctx.symbolic(0);
  const weight = weightAt(ctx, 1);
  const groups = ctx.int('group', 1);
  expectRank(weight, 3);
  const [filters, channels, ...window] = weight.shape.map(fixed);
  const dims = readPaddedWindow(ctx, window);
  if (channels * groups !== fixed(x.shape[1]) || filters % groups !== 0)
    throw mismatch('convolve', x.shape, weight.shape);
  const { strides, dilation, padding } = windowAttributes(dims);
  const attributes = { strides, dilation, padding, groups: groups > 1 ? groups : undefined };
  const bias = biasOf(ctx, filters);
  return mapImages(x, [filters, ...dims.map(countWindows)], (image) =>
    node('conv2d', [image, ...weightTensors(weight, bias)], attributes),
  );
}

const spreadSize = (dim: WindowDim): number => (dim.size - 1) * dim.stride + dilatedSize(dim);

/** `after` is less by the output padding, and so may be negative. */
function readTransposedWindow(ctx: NodeContext, window: number[]): WindowDim[] {
  const mode = autoPadOf(ctx);
  const dims = readWindow(ctx, window);
  const extras = readSettings(ctx, 'output_padding', dims.length, 0);
  const wanted = ctx.ints('output_shape')?.slice(-dims.length);
  return dims.map((given, at) => {
    const size = wanted?.[at] ?? (mode.startsWith('SAME') ? given.size * given.stride : undefined);
    const total = spreadSize(given) + extras[at] - (size ?? 0);
    const split = total < 0 ? { ...given, before: 0, after: total } : splitPadding(given, total, mode === 'SAME_UPPER');
    const dim = size === undefined ? given : split;
    return { ...dim, after: dim.after - extras[at] };
  });
}

function convolveTransposed(ctx: NodeContext): Symbolic {
  const x = ctx.symbolic(0);
  const weight = weightAt(ctx, 1);
  const groups = ctx.int('group', 1);
  expectRank(weight, 3);
  const [channels, filters, ...window] = weight.shape.map(fixed);
  const dims = readTransposedWindow(ctx, window);
  const sizes = dims.map((dim) => spreadSize(dim) - dim.before - dim.after);
  if (channels !== fixed(x.shape[1]) || groups < 1 || channels % groups !== 0 || sizes.some((size) => size < 1)) {
    throw mismatch('convolve', x.shape, weight.shape);
  }
  if (groups > MOST_TRANSPOSED_GROUPS) throw unsupported(`has more than ${MOST_TRANSPOSED_GROUPS} groups`);
  const { strides, dilation, padding } = windowAttributes(dims);
  const outputPadding = [padding[1], padding[3]].map((after) => Math.max(-after, 0));
  const attributes = { strides, dilation, padding: padding.map((size) => Math.max(size, 0)), outputPadding };
  const bias = biasOf(ctx, groups * filters);
  const share = channels / groups;
  const parts = range(groups).map((group) => {
    const own = [weight.slice(0, group * share, share), bias?.slice(0, group * filters, filters)] as const;
    return mapImages(x.slice(1, group * share, share), [filters, ...sizes], (image) =>
      node('conv2dTranspose', [image, ...weightTensors(...own)], attributes),
    );
  });
  return groups === 1 ? parts[0] : Symbolic.concat(parts, 1);
}

export const CONVOLUTIONS: Record<string, Lowering> = { Conv: convolve, ConvTranspose: convolveTransposed };
