// Reads one array of samples, in any of the forms that callers give it.

import { classOf } from '../../base/bytes.js';
import { describe, invalid } from '../../base/errors.js';
import { arrayOf, integerFrom, isRecord } from '../../base/options.js';
import { OPEN, sameShape, showShape, volume, withLength, type NestedArray, type TypedArray } from '../../base/shape.js';
import type { Batch, ColumnSpec, Values } from '../../protocol/samples.js';

/** A typed array takes its shape from the model. `shape` starts with the number of samples. */
export type Data = TypedArray | NestedArray | { data: TypedArray | readonly number[]; shape: readonly number[] };

export interface SampleArray {
  /** What errors call it. */
  label: string;
  count: number;
  /** Of the first sample. */
  shape: number[];
  /** False if `shape` is only the number of values. */
  hasShape: boolean;
  dtype: ColumnSpec['dtype'];
  /** The number of values in one sample. */
  sizeOf(sample: number): number;
  /** Copies the samples, a few at a time. */
  batches(isSequence: boolean): Iterable<Batch>;
}

/** What decides whether samples suit a shape. */
export type SampleForm = Pick<SampleArray, 'label' | 'shape' | 'hasShape'>;

type List = ArrayLike<unknown>;

/** Each batch takes the page a few milliseconds at most. */
const TYPED_BATCH_VALUES = 1 << 20;
const PLAIN_BATCH_VALUES = 1 << 17;

export function isList(value: unknown): value is List {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

function isTyped(values: List): values is TypedArray {
  return ArrayBuffer.isView(values) && !classOf(values).startsWith('Big');
}

function numberAt(value: unknown, place: () => string): number {
  if (typeof value === 'number') return value;
  if (typeof value === 'boolean' || typeof value === 'bigint') return Number(value);
  throw invalid(`${place()} must be a number, but it is ${describe(value)}.`);
}

export function shapeOf(sample: unknown): number[] {
  const shape: number[] = [];
  // The limit ends an array that holds itself.
  for (let part = sample; isList(part) && shape.length < 16; part = part[0]) shape.push(part.length);
  return shape;
}

function dtypeOf(values: List): ColumnSpec['dtype'] {
  if (/^Uint8/.test(classOf(values))) return 'uint8';
  return /^(Int|Uint16)/.test(classOf(values)) ? 'int32' : 'float32';
}

/** A copy of a list of numbers. */
export function floatsOf(values: List, label: string): Float32Array<ArrayBuffer> {
  return isTyped(values) ? new Float32Array(values) : checkedFloats(values, 0, values.length, label);
}

function checkedFloats(values: List, first: number, end: number, label: string): Float32Array<ArrayBuffer> {
  const copy = new Float32Array(end - first);
  for (let at = first; at < end; at++) copy[at - first] = numberAt(values[at], () => `${label}[${at}]`);
  return copy;
}

function copyRange(values: List, first: number, end: number, label: string): Values {
  if (!isTyped(values)) return checkedFloats(values, first, end, label);
  const part = values.subarray(first, end);
  const dtype = dtypeOf(values);
  return dtype === 'uint8' ? new Uint8Array(part) : dtype === 'int32' ? new Int32Array(part) : new Float32Array(part);
}

function flatArray(values: List, count: number, shape: number[] | undefined, label: string): SampleArray {
  const size = values.length / count;
  const perBatch = Math.ceil((Array.isArray(values) ? PLAIN_BATCH_VALUES : TYPED_BATCH_VALUES) / size);
  function* batches(): Iterable<Batch> {
    for (let first = 0; first < count; first += perBatch) {
      const end = Math.min(first + perBatch, count) * size;
      if (values.length < end) throw invalid(`${label} shrank or was transferred while it was being read.`);
      yield { values: copyRange(values, first * size, end, label), sizes: size };
    }
  }
  const hasShape = shape !== undefined;
  return { label, count, shape: shape ?? [size], hasShape, dtype: dtypeOf(values), sizeOf: () => size, batches };
}

/** Returns the place after the last value that it wrote. */
function flatten(part: unknown, shape: number[], axis: number, into: Float32Array, at: number, place: () => string) {
  if (axis === shape.length) {
    into[at] = numberAt(part, place);
    return at + 1;
  }
  if (!isList(part) || part.length !== shape[axis]) {
    const found = isList(part) ? `has ${part.length} items` : `is ${describe(part)}`;
    throw invalid(`${place()} ${found}, but must have ${shape[axis]} items to make the shape ${showShape(shape)}.`);
  }
  let index = 0;
  const within = (): string => `${place()}[${index}]`;
  for (; index < part.length; index++) at = flatten(part[index], shape, axis + 1, into, at, within);
  return at;
}

function nestedArray(rows: List, label: string): SampleArray {
  const shape = shapeOf(rows[0]);
  function* batches(isSequence: boolean): Iterable<Batch> {
    for (let first = 0; first < rows.length;) {
      const shapes: number[][] = [];
      let total = 0;
      while (first + shapes.length < rows.length && total < PLAIN_BATCH_VALUES) {
        const row = rows[first + shapes.length];
        shapes.push(isSequence && isList(row) ? [row.length, ...shape.slice(1)] : shape);
        const size = volume(shapes[shapes.length - 1]);
        if (size === 0) throw invalid(`${label}[${first + shapes.length - 1}] is empty.`);
        total += size;
      }
      const values = new Float32Array(total);
      shapes.reduce(
        (at, each, row) => flatten(rows[first + row], each, 0, values, at, () => `${label}[${first + row}]`),
        0,
      );
      yield { values, sizes: isSequence ? Int32Array.from(shapes, volume) : volume(shape) };
      first += shapes.length;
    }
  }
  const sizeOf = (sample: number): number => volume(shapeOf(rows[sample]));
  return { label, count: rows.length, shape, hasShape: Array.isArray(rows[0]), dtype: 'float32', sizeOf, batches };
}

export function isData(value: unknown): boolean {
  return isList(value) || (isRecord(value) && isList(value.data) && 'shape' in value);
}

/** `countOf` says how many samples a flat array of some length holds. */
function readArray(value: unknown, label: string, countOf: (length: number) => number): SampleArray {
  if (!isData(value)) {
    throw invalid(`${label} must be a typed array, nested arrays or { data, shape }, but it is ${describe(value)}.`);
  }
  const values = isList(value) ? value : (value as { data: List }).data;
  if (values.length === 0) throw invalid(`${label} is empty.`);
  if (isList(value)) {
    return isList(value[0]) ? nestedArray(value, label) : flatArray(value, countOf(value.length), undefined, label);
  }
  const shape = arrayOf(integerFrom(0))((value as { shape: unknown }).shape, `${label}.shape`);
  if (volume(shape) !== values.length || shape.length === 0) {
    throw invalid(`${label}.data has ${values.length} values, which do not make the shape ${showShape(shape)}.`);
  }
  return flatArray(values, shape[0], shape.slice(1), label);
}

/** Axes of size 1 may be left out or added, as the one channel of a grey image often is. */
export function suits({ shape, hasShape }: SampleForm, wanted: number[]): boolean {
  if (!hasShape) return volume(shape) === volume(wanted);
  const squeeze = (sizes: number[]): number[] => sizes.filter((size) => size !== 1);
  return sameShape(squeeze(shape), squeeze(wanted));
}

/** Reads the data of an input whose samples have the shape `wanted`. */
export function readInputArray(value: unknown, label: string, wanted: number[]): SampleArray {
  const array = readArray(value, label, (length) => {
    if (wanted[0] === OPEN) throw invalid(`${label} holds sequences, so it must be nested arrays or { data, shape }.`);
    if (length % volume(wanted) === 0) return length / volume(wanted);
    throw invalid(
      `${label} has ${length} values, which is no whole number of samples of shape ${showShape(wanted)}: ` +
        `each has ${volume(wanted)}.`,
    );
  });
  if (!suits(array, withLength(wanted, array.shape[0]))) {
    throw invalid(
      `${label} has the shape ${showShape([array.count, ...array.shape])}, but the model takes a batch of samples ` +
        `of shape ${showShape(wanted)}.`,
    );
  }
  return array;
}

/** Reads data that must have one sample for each of the `count` in x. */
export function readMatchingArray(value: unknown, label: string, count: number): SampleArray {
  const array = readArray(value, label, (length) => {
    if (length % count === 0) return count;
    throw invalid(`${label} has ${length} values, which do not divide among the ${count} samples of x.`);
  });
  if (array.count !== count) throw invalid(`${label} has ${array.count} samples, but x has ${count}.`);
  return array;
}
