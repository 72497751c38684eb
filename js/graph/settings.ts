// The kinds of setting that layers and ops share.

import { WT_MAX_RANK } from '#core';
import { invalid } from '../base/errors.js';
import { arrayOf, count, finite, integerFrom, isRecord, nonNegative, oneOf, readOptions } from '../base/options.js';
import { required, rule, type Rule } from '../base/options.js';
import type { Initializer } from './spec.js';
import { node, type Owner, type Tensor } from './tensor.js';

const ACTIVATIONS = [
  'linear',
  'relu',
  'relu6',
  'leakyRelu',
  'elu',
  'sigmoid',
  'tanh',
  'softmax',
  'softplus',
  'silu',
  'swish',
  'gelu',
  'geluTanh',
  'hardSigmoid',
  'hardSwish',
] as const;
export type Activation = (typeof ACTIVATIONS)[number];
export const activation = oneOf(...ACTIVATIONS);

const DEFAULT_ALPHAS: Partial<Record<Activation, number>> = { leakyRelu: 0.01, elu: 1 };

/** @internal */
export function activate(x: Tensor, name: Activation = 'linear', owner?: Owner, alpha = DEFAULT_ALPHAS[name]): Tensor {
  return name === 'linear' ? x : node(name === 'swish' ? 'silu' : name, [x], { alpha }, owner);
}

/** Axes are numbered as in TensorFlow.js, with the batch as 0. The core numbers those of one sample. */
export const axis: Rule<number> = (value, name) => {
  const given = integerFrom(-WT_MAX_RANK, WT_MAX_RANK)(value, name);
  if (given === 0)
    throw invalid(`${name} is 0, which is the batch. A sample's axes count from 1, or from the end: -1.`);
  return given > 0 ? given - 1 : given;
};

export const axes: Rule<number[]> = (value, name) =>
  Array.isArray(value) ? arrayOf(axis)(value, name) : [axis(value, name)];

/** One number for both directions, or [down, across]. */
export type Pair = number | readonly [number, number];

function pairOf(item: Rule<number>): Rule<number[]> {
  const two = rule<unknown[]>('one number or two', (value) => (value as unknown[]).length === 2);
  return (value, name) =>
    Array.isArray(value) ? arrayOf(item)(two(value, name), name) : [item(value, name), item(value, name)];
}

export const pair = pairOf(count);
export const margins = pairOf(integerFrom(0));

/** `'same'` pads as TensorFlow does. A number pads each side with that many zeros, as PyTorch does. */
export type Padding = 'valid' | 'same' | Pair;

export const padding: Rule<{ same?: number; padding?: number[] }> = (value, name) => {
  if (typeof value === 'string') return oneOf('valid', 'same')(value, name) === 'same' ? { same: 1 } : {};
  const [down, across] = margins(value, name);
  return { padding: [down, down, across, across] };
};

export const ZEROS: Initializer = { fill: 'constant', scale: 0 };
export const ONES: Initializer = { fill: 'constant', scale: 1 };
export const STANDARD_NORMAL: Initializer = { fill: 'normal', scale: 1 };
/** PyTorch's default for dense and convolution layers. */
export const FAN_IN: Initializer = { fill: 'uniformFanIn', scale: 1 };

const NAMED_INITIALIZERS = {
  zeros: ZEROS,
  ones: ONES,
  heUniform: { fill: 'uniformFanIn', scale: Math.sqrt(6) },
  leCunUniform: { fill: 'uniformFanIn', scale: Math.sqrt(3) },
} as const satisfies Record<string, Initializer>;

export type InitializerOption =
  | 'zeros'
  | 'ones'
  | 'heUniform'
  | 'leCunUniform'
  | { type: 'constant'; value: number }
  | { type: 'normal'; stddev: number }
  | { type: 'uniform'; limit: number };

export const initializer: Rule<Initializer> = (value, name) => {
  if (!isRecord(value)) return NAMED_INITIALIZERS[oneOf('zeros', 'ones', 'heUniform', 'leCunUniform')(value, name)];
  const { type, ...rest } = value;
  const fill = oneOf('constant', 'normal', 'uniform')(type, `type of ${name}`);
  const key = { constant: 'value', normal: 'stddev', uniform: 'limit' }[fill];
  const scale = readOptions(rest, { [key]: fill === 'constant' ? finite : nonNegative }, name)[key];
  return { fill, scale: required(scale, key, name) };
};
