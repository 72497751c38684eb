// NNTrainer's layers without weights, by type.

import { sameShape, volume } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import { concatenation } from '../../graph/tensor.js';
import { activated } from './activations.js';
import { axis, choice, count, dimensions, flag, fraction, listOf, pair, type Form } from './forms.js';
import type { Build, Site } from './site.js';
import { along, arranged, CHANNELS, CHANNELS_FIRST, CHANNELS_LAST, channelsFirst, WIDTH, withSize } from './value.js';
import type { Value } from './value.js';
import { placeWindow } from './windows.js';

export function reshaped(value: Value, dims = [1, 1, volume(value.dims)]): Value {
  return channelsFirst(arranged(value, CHANNELS_FIRST), dims);
}

function input(site: Site): Value {
  const { section, input: value } = site;
  let { tensor } = value;
  if (section.get('normalization', flag)) tensor = site.node('batchRange', [tensor]);
  if (section.get('standardization', flag)) {
    tensor = ops.mul(ops.l2Normalize(ops.sub(tensor, ops.mean(tensor)), [1, 2, 3]), volume(value.dims));
  }
  return { tensor, dims: value.dims, order: value.order };
}

function pooling(site: Site): Value {
  const { section, input: value } = site;
  const kind = section.require('pooling', choice('max', 'average', 'global_max', 'global_average'));
  const taps = kind.startsWith('global') ? value.dims.slice(1) : section.require('pool_size', pair);
  const { attributes, size } = placeWindow(site, taps);
  const images = [arranged(value, CHANNELS_LAST)];
  const tensor = kind.endsWith('max')
    ? site.node('maxPool2d', images, { ...attributes, size: taps })
    : site.node('averagePool2d', images, { ...attributes, size: taps, skipsPadding: 1 });
  return { tensor, dims: [value.dims[CHANNELS], ...size], order: CHANNELS_LAST };
}

/** `-1` is whatever is there, in one row. */
const targetShape: Form<number[] | 'flat'> = {
  ...dimensions,
  read: (text) => (text === '-1' ? 'flat' : dimensions.read(text)),
};

function reshape({ section, input: value }: Site): Value {
  const dims = section.require('target_shape', targetShape);
  if (dims === 'flat') return reshaped(value);
  if (volume(dims) === volume(value.dims)) return reshaped(value, dims);
  throw section.error(`an input of ${value.dims.join(':')} cannot become ${dims.join(':')}`, 'target_shape');
}

function flatten({ section, input: value }: Site): Value {
  const [start, end] = [section.get('start_dimension', axis) ?? CHANNELS, section.get('end_dimension', axis) ?? WIDTH];
  if (start > end) throw section.error('start_dimension is past end_dimension', 'start_dimension');
  const ones = value.dims.map((size, each) => (each >= start && each < end ? 1 : size));
  return reshaped(value, withSize(ones, end, volume(value.dims.slice(start, end + 1))));
}

/** Only the axes' names change. */
function permute({ section, input: { tensor, dims, order } }: Site): Value {
  const direction = section.require('direction', listOf(axis, [3]));
  if (new Set(direction).size < 3) throw section.error('direction must name each of 1, 2 and 3', 'direction');
  return { tensor, dims: direction.map((old) => dims[old]), order: order.map((old) => direction.indexOf(old)) };
}

/** The inputs in the first one's order. Their sizes may differ only along `freeAxis`. */
function alike({ section, inputs }: Site, freeAxis = -1) {
  const [{ dims, order }] = inputs;
  const odd = inputs.find((value) => !sameShape(withSize(value.dims, freeAxis, 1), withSize(dims, freeAxis, 1)));
  if (odd) throw section.error(`it cannot join inputs of ${dims.join(':')} and ${odd.dims.join(':')}`, 'input_layers');
  return { tensors: inputs.map((value) => arranged(value, order)), dims, order };
}

function addition(site: Site): Value {
  const { tensors, dims, order } = alike(site);
  return { tensor: tensors.reduce((a, b) => site.node('add', [a, b])), dims, order };
}

function concat(site: Site): Value {
  const joined = site.section.get('axis', axis) ?? (site.inputs[0].dims[CHANNELS] > 1 ? WIDTH : CHANNELS);
  const { tensors, dims, order } = alike(site, joined);
  const size = site.inputs.reduce((sum, value) => sum + value.dims[joined], 0);
  return {
    tensor: concatenation(tensors, order.indexOf(joined), site.owner),
    dims: withSize(dims, joined, size),
    order,
  };
}

const MOST_PARTS = 1 << 12;

function split(site: Site): Value[] {
  const { section } = site;
  const { tensor, dims, order } = site.input;
  const cut = section.require('axis', axis);
  const parts = section.get('split_number', count) ?? dims[cut];
  const size = dims[cut] / parts;
  if (!Number.isInteger(size) || parts > MOST_PARTS) {
    throw section.error(`it cannot split a size of ${dims[cut]} into ${parts} equal parts`, 'split_number');
  }
  return Array.from({ length: parts }, (_, part) => ({
    tensor: site.node('slice', [tensor], { axis: order.indexOf(cut), start: part * size, end: (part + 1) * size }),
    dims: withSize(dims, cut, size),
    order,
  }));
}

const identity = ({ input: value }: Site): Value => along(value, [], (x) => x);

export const PLAIN_LAYERS: Record<string, Build> = {
  input,
  pooling2d: pooling,
  dropout: (site) =>
    along(site.input, [], (x) => site.node('dropout', [x], { rate: site.section.get('dropout_rate', fraction) ?? 0 })),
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
  mse: (site) => ({ ...site.input, loss: 'mse' }),
  cross_softmax: (site) => ({ ...activated(site.input, 'softmax', site.owner), loss: 'cross' }),
  cross_sigmoid: (site) => ({ ...activated(site.input, 'sigmoid', site.owner), loss: 'cross' }),
};
