// NNTrainer's layers without weights, by type.

import { sameShape, volume } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import { concatenation } from '../../graph/tensor.js';
import { activated } from './activations.js';
import type { Build, LayerContext } from './context.js';
import { axis, choice, count, dimensions, flag, fraction, listOf, pair, type Parser } from './parsers.js';
import { along, arranged, CHANNELS, CHANNELS_FIRST, CHANNELS_LAST, channelsFirst, WIDTH, withSize } from './value.js';
import type { Value } from './value.js';
import { placeWindow } from './windows.js';

export function reshaped(value: Value, dims = [1, 1, volume(value.dims)]): Value {
  return channelsFirst(arranged(value, CHANNELS_FIRST), dims);
}

function input(ctx: LayerContext): Value {
  const { section, input: value } = ctx;
  let { tensor } = value;
  if (section.get('normalization', flag)) tensor = ctx.node('batchRange', [tensor]);
  if (section.get('standardization', flag)) {
    tensor = ops.mul(ops.l2Normalize(ops.sub(tensor, ops.mean(tensor)), [1, 2, 3]), volume(value.dims));
  }
  return { tensor, dims: value.dims, order: value.order };
}

function pooling(ctx: LayerContext): Value {
  const { section, input: value } = ctx;
  const kind = section.require('pooling', choice('max', 'average', 'global_max', 'global_average'));
  const taps = kind.startsWith('global') ? value.dims.slice(1) : section.require('pool_size', pair);
  const { attributes, size } = placeWindow(ctx, taps);
  const images = [arranged(value, CHANNELS_LAST)];
  const tensor = kind.endsWith('max')
    ? ctx.node('maxPool2d', images, { ...attributes, size: taps })
    : ctx.node('averagePool2d', images, { ...attributes, size: taps, skipsPadding: 1 });
  return { tensor, dims: [value.dims[CHANNELS], ...size], order: CHANNELS_LAST };
}

/** `-1` is whatever is there, in one row. */
const targetShape: Parser<number[] | 'flat'> = {
  ...dimensions,
  read: (text) => (text === '-1' ? 'flat' : dimensions.read(text)),
};

function reshape({ section, input: value }: LayerContext): Value {
  const dims = section.require('target_shape', targetShape);
  if (dims === 'flat') return reshaped(value);
  if (volume(dims) === volume(value.dims)) return reshaped(value, dims);
  throw section.error(`an input of ${value.dims.join(':')} cannot become ${dims.join(':')}`, 'target_shape');
}

function flatten({ section, input: value }: LayerContext): Value {
  const start = section.get('start_dimension', axis) ?? CHANNELS;
  const end = section.get('end_dimension', axis) ?? WIDTH;
  if (start > end) throw section.error('start_dimension is past end_dimension', 'start_dimension');
  const ones = value.dims.map((size, each) => (each >= start && each < end ? 1 : size));
  return reshaped(value, withSize(ones, end, volume(value.dims.slice(start, end + 1))));
}

/** Only the axes' names change. */
function permute({ section, input: { tensor, dims, order } }: LayerContext): Value {
  const direction = section.require('direction', listOf(axis, [3]));
  if (new Set(direction).size < 3) throw section.error('direction must name each of 1, 2 and 3', 'direction');
  return { tensor, dims: direction.map((old) => dims[old]), order: order.map((old) => direction.indexOf(old)) };
}

/** The inputs in the first one's order. Their sizes may differ only along `freeAxis`. */
function alike({ section, inputs }: LayerContext, freeAxis = -1) {
  const [{ dims, order }] = inputs;
  const odd = inputs.find((value) => !sameShape(withSize(value.dims, freeAxis, 1), withSize(dims, freeAxis, 1)));
  if (odd) throw section.error(`it cannot join inputs of ${dims.join(':')} and ${odd.dims.join(':')}`, 'input_layers');
  return { tensors: inputs.map((value) => arranged(value, order)), dims, order };
}

function addition(ctx: LayerContext): Value {
  const { tensors, dims, order } = alike(ctx);
  return { tensor: tensors.reduce((a, b) => ctx.node('add', [a, b])), dims, order };
}

function concat(ctx: LayerContext): Value {
  const joined = ctx.section.get('axis', axis) ?? (ctx.inputs[0].dims[CHANNELS] > 1 ? WIDTH : CHANNELS);
  const { tensors, dims, order } = alike(ctx, joined);
  const size = ctx.inputs.reduce((sum, value) => sum + value.dims[joined], 0);
  return {
    tensor: concatenation(tensors, order.indexOf(joined), ctx.owner),
    dims: withSize(dims, joined, size),
    order,
  };
}

const MOST_PARTS = 1 << 12;

function split(ctx: LayerContext): Value[] {
  const { section } = ctx;
  const { tensor, dims, order } = ctx.input;
  const cut = section.require('axis', axis);
  const parts = section.get('split_number', count) ?? dims[cut];
  const size = dims[cut] / parts;
  if (!Number.isInteger(size) || parts > MOST_PARTS) {
    throw section.error(`it cannot split a size of ${dims[cut]} into ${parts} equal parts`, 'split_number');
  }
  return Array.from({ length: parts }, (_, part) => ({
    tensor: ctx.node('slice', [tensor], { axis: order.indexOf(cut), start: part * size, end: (part + 1) * size }),
    dims: withSize(dims, cut, size),
    order,
  }));
}

const identity = ({ input: value }: LayerContext): Value => along(value, [], (x) => x);

export const PLAIN_LAYERS: Record<string, Build> = {
  input,
  pooling2d: pooling,
  dropout: (ctx) =>
    along(ctx.input, [], (x) => ctx.node('dropout', [x], { rate: ctx.section.get('dropout_rate', fraction) ?? 0 })),
  // Any layer may have the key `activation`, so this one has nothing left to do.
  activation: identity,
  identity: ({ inputs }) => inputs,
  multiout: identity,
  output: identity,
  flatten,
  reshape,
  permute,
  addition,
  concat,
  split,
  mse: (ctx) => ({ ...ctx.input, loss: 'mse' }),
  cross_softmax: (ctx) => ({ ...activated(ctx.input, 'softmax', ctx.owner), loss: 'cross' }),
  cross_sigmoid: (ctx) => ({ ...activated(ctx.input, 'sigmoid', ctx.owner), loss: 'cross' }),
};
