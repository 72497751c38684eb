// Reads one sample, as `push` takes it, into examples that number one.

import { invalid } from '../../base/errors.js';
import { anything, isRecord, readOptions } from '../../base/options.js';
import { OPEN, showShape, volume } from '../../base/shape.js';
import type { InputSpec } from '../../graph/spec.js';
import { isList, type Data } from './arrays.js';
import { checkDataset, readExamples, splitByName, type Examples } from './dataset.js';

type Value = Data | number;

/** Shapes leave out the batch. With several inputs or outputs, `x` or `y` is an object keyed by their names. */
export interface Sample {
  x: Value | Record<string, Value>;
  y: Value | Record<string, Value>;
  sampleWeight?: number;
}

function flatInput(values: ArrayLike<unknown>, label: string, wanted: number[]): unknown {
  const isSequence = wanted[0] === OPEN;
  const { length } = values;
  const step = wanted.slice(1);
  if (isSequence ? length % volume(step) !== 0 : length !== volume(wanted)) {
    const size = isSequence ? `a multiple of ${volume(step)}` : volume(wanted);
    throw invalid(`${label} has ${length} values, but one sample of shape ${showShape(wanted)} has ${size}.`);
  }
  return isSequence ? { data: values, shape: [1, length / volume(step), ...step] } : values;
}

/** `wanted` is the shape of an input. Whatever is not data is left for `readExamples` to refuse. */
function asBatch(value: unknown, label: string, wanted?: number[]): unknown {
  if (typeof value === 'number' || typeof value === 'boolean') return asBatch([value], label, wanted);
  if (isList(value) && isList(value[0])) return [value];
  if (isList(value)) return wanted ? flatInput(value, label, wanted) : value;
  if (!isRecord(value) || !Array.isArray(value.shape)) return value;
  const shape = value.shape as unknown[];
  const hasBatch = wanted && shape[0] === 1 && shape.length > wanted.length;
  return hasBatch ? value : { data: value.data, shape: [1, ...shape] };
}

function batchByName(value: unknown, label: string, names: string[], shapes: number[][] = []): unknown {
  const batches = splitByName(value, label, names).map((given, index) => asBatch(...given, shapes[index]));
  return names.length === 1 ? batches[0] : Object.fromEntries(names.map((name, index) => [name, batches[index]]));
}

/** Everything is copied before it returns. */
export function readSample(sample: unknown, inputs: InputSpec[], outputs: string[]): Examples {
  checkDataset(sample, 'A sample');
  const { x, y, sampleWeight } = readOptions(sample, { x: anything, y: anything, sampleWeight: anything }, 'A sample');
  const names = inputs.map(({ name }) => name);
  const shapes = inputs.map(({ shape }) => shape);
  const batch = {
    x: batchByName(x, 'x', names, shapes),
    y: batchByName(y, 'y', outputs),
    sampleWeight: asBatch(sampleWeight, 'sampleWeight'),
  };
  const examples = readExamples(batch, inputs, outputs);
  for (const target of examples.targets.values()) {
    const copy = [...target.batches(false)];
    const size = target.sizeOf(0);
    Object.assign(target, { batches: () => copy, sizeOf: () => size });
  }
  return examples;
}
