// The operations that custom layers and losses are made of.

import { invalid } from '../base/errors.js';
import { arrayOf, boolean, finite, identifier, integer, isRecord, readOptions, required } from '../base/options.js';
import { activate, axes, axis, initializer, ZEROS, type Activation, type InitializerOption } from './settings.js';
import { fixedShape } from './spec.js';
import { concatenation, node, Tensor, tensor, weight } from './tensor.js';

type Numbers = number | readonly Numbers[] | Float32Array;

/** Numbers stand for a constant that every sample shares. */
export type Operand = Tensor | Numbers;

/** The batch is axis 0, as in TensorFlow.js, and is never reduced. By default all the other axes are. */
export type Axes = number | readonly number[];

export interface WeightOptions {
  name?: string;
  shape: readonly number[];
  /** Zeros by default. */
  initializer?: InitializerOption;
  trainable?: boolean;
}

function constant(value: unknown, name: string): { shape: number[]; values: number[] } {
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return { shape: [], values: [finite(value, name)] };
  const rows = Array.from(value as unknown[], (row, index) => constant(row, `${name}[${index}]`));
  if (rows.length === 0 || rows.some(({ shape }) => shape.join() !== rows[0].shape.join())) {
    throw invalid(`${name} must have rows of one size, and at least one.`);
  }
  return { shape: fixedShape([rows.length, ...rows[0].shape], name), values: rows.flatMap(({ values }) => values) };
}

function operand(value: unknown, op: string): Tensor {
  const name = `An argument of ops.${op}`;
  const isNumbers = typeof value === 'number' || Array.isArray(value) || ArrayBuffer.isView(value);
  return isNumbers ? new Tensor({ kind: 'constant', ...constant(value, name) }) : tensor(value, name);
}

const unary = (op: string) => (x: Tensor) => node(op, [operand(x, op)]);
const binary = (op: string) => (a: Operand, b: Operand) => node(op, [operand(a, op), operand(b, op)]);
const activator = (name: Activation) => (x: Tensor) => activate(operand(x, name), name);

function reduction(op: string) {
  return (x: Tensor, along?: Axes | { axis?: Axes; keepDims?: boolean }, keepDims?: boolean): Tensor => {
    const given = isRecord(along) ? along : { axis: along, keepDims };
    const options = readOptions(given, { axis: axes, keepDims: boolean }, `ops.${op}`);
    return node(op, [operand(x, op)], { axes: options.axis, keep: options.keepDims ? 1 : undefined });
  };
}

/** PyTorch's floor under a norm is 1e-12. */
const LEAST_SQUARED_NORM = 1e-24;

/** Elementwise ops broadcast as NumPy does, sample by sample. */
export const ops = {
  add: binary('add'),
  sub: binary('sub'),
  mul: binary('mul'),
  div: binary('div'),
  maximum: binary('maximum'),
  /** Multiplies each sample's matrices, or each sample by one shared matrix. */
  matMul: binary('matMul'),

  exp: unary('exp'),
  log: unary('log'),
  sqrt: unary('sqrt'),
  square: unary('square'),
  abs: unary('abs'),
  relu: activator('relu'),
  sigmoid: activator('sigmoid'),
  tanh: activator('tanh'),
  softmax: activator('softmax'),
  stopGradient: unary('stopGradient'),
  /** Standard normal noise in the shape of its argument, drawn afresh for each step. */
  randomNormal: unary('randomNormal'),

  sum: reduction('sum'),
  mean: reduction('mean'),

  /** Scales to a length of 1 along an axis, by default the last. */
  l2Normalize(x: Tensor, along: Axes | { axis?: Axes } = -1): Tensor {
    const squares = ops.sum(ops.square(x), isRecord(along) ? (along.axis ?? -1) : along, true);
    return ops.div(x, ops.sqrt(ops.maximum(squares, LEAST_SQUARED_NORM)));
  },

  /** `shape` is that of one sample, and one size in it may be -1. */
  reshape(x: Tensor, shape: readonly number[]): Tensor {
    return node('reshape', [operand(x, 'reshape')], { shape: arrayOf(integer)(shape, 'The shape of ops.reshape') });
  },

  concat(parts: readonly Tensor[], along = -1): Tensor {
    const inputs = arrayOf(tensor)(parts, 'The argument of ops.concat');
    if (inputs.length === 0) throw invalid('ops.concat needs at least one tensor.');
    return concatenation(inputs, axis(along, 'The axis of ops.concat'));
  },

  /** A weight of a custom layer. */
  weight(options: WeightOptions): Tensor {
    const rules = { name: identifier, shape: fixedShape, initializer, trainable: boolean };
    const given = readOptions(options, rules, 'ops.weight');
    const shape = required(given.shape, 'shape', 'ops.weight');
    const definition = {
      suffix: '',
      shape,
      initializer: given.initializer ?? ZEROS,
      frozen: given.trainable === false,
    };
    return weight({ kind: 'weight', name: given.name }, definition);
  },
};
