// Turns `{ x, y, sampleWeight }` into the columns that feed a model's graph.

import { WT_WEIGHT_COLUMN } from '#core';
import { describe, invalid, quoteAll } from '../../base/errors.js';
import { anything, isRecord, readOptions } from '../../base/options.js';
import { bytesPerValue, OPEN, volume } from '../../base/shape.js';
import type { InputSpec } from '../../graph/spec.js';
import type { Batch } from '../../protocol/samples.js';
import { isData, readInputArray, readMatchingArray, type Data, type SampleArray } from './arrays.js';
import type { ColumnSource } from './sample-set.js';

/** With several inputs or outputs, an object keyed by their names. */
export type NamedData = Data | Record<string, Data>;

export interface Dataset {
  x: NamedData;
  y: NamedData;
  /** One factor for each sample's loss. */
  sampleWeight?: Data;
}

/** The core weights each sample's loss by the column of this name. */
export const WEIGHT_COLUMN = WT_WEIGHT_COLUMN;

export interface Sequences {
  label: string;
  lengthOf(sample: number): number;
}

export function sequencesOf(array: SampleArray, shape: number[]): Sequences {
  return { label: array.label, lengthOf: (sample) => array.sizeOf(sample) / volume(shape.slice(1)) };
}

export interface Inputs {
  count: number;
  /** The first input that holds sequences, if there is one. */
  sequences?: Sequences;
  columns: ColumnSource[];
}

export interface Examples extends Inputs {
  /** By the name of the output. */
  targets: Map<string, SampleArray>;
}

function* prepend(first: Batch, rest: Iterator<Batch>): Iterable<Batch> {
  for (let next: IteratorResult<Batch> = { value: first }; !next.done; next = rest.next()) yield next.value;
}

/** The first batch is copied now, so a caller may reuse a small array as soon as the call has been made. */
export function columnOf(name: string, array: SampleArray, batches: Iterable<Batch>): ColumnSource {
  const rest = batches[Symbol.iterator]();
  const { label, dtype, count } = array;
  return {
    spec: { name, label, dtype },
    count,
    sizeOf: (sample) => array.sizeOf(sample),
    batches: prepend(rest.next().value as Batch, rest),
  };
}

/** Gives each name's data, and what errors call it. */
export function splitByName(value: unknown, label: string, names: string[]): [unknown, string][] {
  if (names.length === 1 && (isData(value) || !isRecord(value))) return [[value, label]];
  if (!isRecord(value) || (isData(value) && !names.includes('data'))) {
    throw invalid(`${label} must be an object with the keys ${quoteAll(names)}, but it is ${describe(value)}.`);
  }
  const unknown = Object.keys(value).find((key) => !names.includes(key));
  if (unknown !== undefined) throw invalid(`${label} has the key "${unknown}", but takes only ${quoteAll(names)}.`);
  return names.map((name) => {
    if (value[name] === undefined) throw invalid(`${label} lacks "${name}".`);
    return [value[name], `${label}.${name}`];
  });
}

export function readInputs(x: unknown, inputs: InputSpec[], label = 'x'): Inputs {
  const names = inputs.map(({ name }) => name);
  const arrays = splitByName(x, label, names).map((given, index) => readInputArray(...given, inputs[index].shape));
  const [{ count, label: first }] = arrays;
  const odd = arrays.find((array) => array.count !== count);
  if (odd) throw invalid(`${odd.label} has ${odd.count} samples, but ${first} has ${count}.`);

  const isSequence = inputs.map(({ shape }) => shape[0] === OPEN);
  const columns = arrays.map((array, index) => columnOf(names[index], array, array.batches(isSequence[index])));
  const leader = isSequence.indexOf(true);
  return { count, columns, sequences: leader < 0 ? undefined : sequencesOf(arrays[leader], inputs[leader].shape) };
}

export function checkDataset(data: unknown, title = 'The data'): void {
  if (!isRecord(data) || data.x === undefined || data.y === undefined) throw invalid(`${title} must be { x, y }.`);
}

/** The targets are not yet among the columns, since the loss decides their form. */
export function readExamples(data: unknown, inputs: InputSpec[], outputs: string[], prefix = ''): Examples {
  const title = prefix ? prefix.slice(0, -1) : 'The data';
  checkDataset(data, title);
  const { x, y, sampleWeight } = readOptions(data, { x: anything, y: anything, sampleWeight: anything }, title);
  const read = readInputs(x, inputs, `${prefix}x`);
  const targets = splitByName(y, `${prefix}y`, outputs).map((given) => readMatchingArray(...given, read.count));
  if (sampleWeight !== undefined) {
    const weights = readMatchingArray(sampleWeight, `${prefix}sampleWeight`, read.count);
    if (volume(weights.shape) !== 1) throw invalid(`${weights.label} must have one number for each sample.`);
    read.columns.push(columnOf(WEIGHT_COLUMN, weights, weights.batches(false)));
  }
  return { ...read, targets: new Map(outputs.map((name, index) => [name, targets[index]])) };
}

/** The bytes of all the values, and the length of the longest sequence. */
export function measure(columns: ColumnSource[], sequences?: Sequences): { bytes: number; length: number } {
  let bytes = 0;
  let length = 1;
  for (let sample = 0; sample < columns[0].count; sample++) {
    for (const { spec, sizeOf } of columns) bytes += bytesPerValue(spec.dtype) * (sizeOf?.(sample) ?? 1);
    length = Math.max(length, sequences?.lengthOf(sample) ?? 1);
  }
  return { bytes, length };
}
