// Layers without weights.

import { arrayOf, finite, fraction, integer, type Rule } from '../../base/options.js';
import { OPEN } from '../../base/shape.js';
import { activate, activation as activationName, axes, axis, type Activation } from '../settings.js';
import { concatenation } from '../tensor.js';
import { LayerMaker, type Layer, type LayerOptions, type MergeLayer } from './layer.js';

export function activation(options: LayerOptions & { activation: Activation }): Layer {
  const maker = new LayerMaker('activation', options, { activation: activationName });
  const name = maker.required('activation');
  return maker.layer((x) => activate(x, name, maker.owner));
}

export function relu(options?: LayerOptions): Layer {
  return new LayerMaker('relu', options, {}).op('relu');
}

/** `alpha` is the slope below zero: 0.01 by default, as in PyTorch. */
export function leakyRelu(options?: LayerOptions & { alpha?: number }): Layer {
  const maker = new LayerMaker('leakyRelu', options, { alpha: finite });
  return maker.layer((x) => activate(x, 'leakyRelu', maker.owner, maker.options.alpha));
}

export function softmax(options?: LayerOptions): Layer {
  return new LayerMaker('softmax', options, {}).op('softmax');
}

export function dropout(options: LayerOptions & { rate: number }): Layer {
  const maker = new LayerMaker('dropout', options, { rate: fraction });
  return maker.op('dropout', { rate: maker.required('rate') });
}

/** `x * scale + offset` */
export function rescale(options: LayerOptions & { scale: number; offset?: number }): Layer {
  const maker = new LayerMaker('rescale', options, { scale: finite, offset: finite });
  return maker.op('affine', { alpha: maker.required('scale'), beta: maker.options.offset ?? 0 });
}

export function flatten(options?: LayerOptions): Layer {
  return new LayerMaker('flatten', options, {}).op('reshape', { shape: [OPEN] });
}

const sizeOrOpen: Rule<number> = (value, name) => integer(value ?? OPEN, name);

/** One size may be -1 or `null`, for whatever is left. */
export function reshape(options: LayerOptions & { targetShape: readonly (number | null)[] }): Layer {
  const maker = new LayerMaker('reshape', options, { targetShape: arrayOf(sizeOrOpen) });
  return maker.op('reshape', { shape: maker.required('targetShape') });
}

/** `dims` counts a sample's axes from 1, so `[2, 1]` transposes. */
export function permute(options: LayerOptions & { dims: readonly number[] }): Layer {
  const maker = new LayerMaker('permute', options, { dims: axes });
  return maker.op('permute', { axes: maker.required('dims') });
}

/** From `start` up to `end` along one axis, by default the last. Negative places count from the end. */
export function slice(options: LayerOptions & { axis?: number; start?: number; end?: number }): Layer {
  const maker = new LayerMaker('slice', options, { axis, start: integer, end: integer });
  const { axis: along, start, end } = maker.options;
  return maker.op('slice', { axis: along, start, end });
}

/** Joins along one axis, by default the last. */
export function concatenate(options?: LayerOptions & { axis?: number }): MergeLayer {
  const maker = new LayerMaker('concatenate', options, { axis });
  return maker.merge((inputs) => concatenation(inputs, maker.options.axis, maker.owner));
}

function fold(kind: string, op: string, options: LayerOptions | undefined): MergeLayer {
  const maker = new LayerMaker(kind, options, {});
  return maker.merge((inputs) => inputs.reduce((a, b) => maker.node(op, [a, b])));
}

export function add(options?: LayerOptions): MergeLayer {
  return fold('add', 'add', options);
}

export function multiply(options?: LayerOptions): MergeLayer {
  return fold('multiply', 'mul', options);
}
