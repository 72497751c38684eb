// The values of a file's tensors, wherever they are stored.

import { describe, WasmTrainError } from '../../../base/errors.js';
import { showShape, volume } from '../../../base/shape.js';
import type { SourceFile } from '../../model-format.js';
import { DATA_TYPES, EXTERNAL, type TensorMessage } from '../messages.js';
import { blaming, damaged, unsupported } from './refusals.js';
import { Constant, type ElementType } from './values/constant.js';

interface Encoding {
  type: ElementType;
  array: { BYTES_PER_ELEMENT: number; new (buffer: ArrayBuffer): ArrayLike<number> | ArrayLike<bigint> };
  /** Holds the values if `rawData` does not. */
  field: 'floatData' | 'doubleData' | 'int32Data' | 'int64Data';
}

const ENCODINGS = new Map<number | undefined, Encoding>([
  [DATA_TYPES.float32, { type: 'float', array: Float32Array, field: 'floatData' }],
  [DATA_TYPES.float64, { type: 'float', array: Float64Array, field: 'doubleData' }],
  [DATA_TYPES.uint8, { type: 'int', array: Uint8Array, field: 'int32Data' }],
  [DATA_TYPES.int8, { type: 'int', array: Int8Array, field: 'int32Data' }],
  [DATA_TYPES.int32, { type: 'int', array: Int32Array, field: 'int32Data' }],
  [DATA_TYPES.int64, { type: 'int', array: BigInt64Array, field: 'int64Data' }],
  [DATA_TYPES.bool, { type: 'bool', array: Uint8Array, field: 'int32Data' }],
]);

/** More than any op takes, and few enough that work on a shape is trivial. */
export const MOST_AXES = 16;

function encodingOf(dataType: number | undefined): Encoding {
  const encoding = ENCODINGS.get(dataType);
  if (encoding) return encoding;
  const name = Object.entries(DATA_TYPES).find(([, each]) => each === dataType)?.[0] ?? `the data type ${dataType}`;
  throw unsupported(`needs ${name}. Export the model as float32`);
}

export const elementTypeOf = (dataType: number | undefined): ElementType => encodingOf(dataType).type;

function countOf({ dims }: TensorMessage): number {
  if (dims.length > MOST_AXES || dims.some((size) => size < 0)) throw damaged('has an impossible shape');
  return volume(dims);
}

function checkSize({ dims }: TensorMessage, needed: number, held: number, unit: string): void {
  if (needed !== held) throw damaged(`needs ${needed} ${unit} for the shape ${showShape(dims)}, but has ${held}`);
}

export function decodeTensor(tensor: TensorMessage): Constant {
  const { type, array, field } = encodingOf(tensor.dataType);
  const { dims, rawData } = tensor;
  if (!rawData) {
    checkSize(tensor, countOf(tensor), tensor[field].length, 'values');
    return new Constant(type, dims, tensor[field]);
  }
  checkSize(tensor, countOf(tensor) * array.BYTES_PER_ELEMENT, rawData.length, 'bytes');
  const values = new array(new Uint8Array(rawData).buffer); // a copy, since the file does not align them
  const numbers = type === 'float' ? (values as ArrayLike<number>) : Array.from<unknown, number>(values, Number);
  return new Constant(type, dims, numbers);
}

export const titleOf = (file: SourceFile, { name }: TensorMessage): string =>
  `In ${file.name}, the tensor ${describe(name)}`;

function placeOf(tensor: TensorMessage): { path: string; offset: number; length: number } {
  const entry = (key: string) => tensor.externalData.find((each) => each.key === key)?.value;
  const path = entry('location') ?? '';
  if (!path || /^[\\/]|[:\0]/.test(path) || path.split(/[\\/]/).includes('..')) {
    throw damaged(`has its data at ${describe(path)}, which is not inside the model's folder`);
  }
  const length = countOf(tensor) * encodingOf(tensor.dataType).array.BYTES_PER_ELEMENT;
  const offset = Number(entry('offset') ?? 0);
  if (!Number.isSafeInteger(offset) || offset < 0) throw damaged('has an impossible offset');
  checkSize(tensor, length, Number(entry('length') ?? length), 'bytes');
  return { path, offset, length };
}

/** Fills in the `rawData` of tensors that lie in files beside the model. All paths are checked before any is opened. */
export async function readExternalData(model: SourceFile, tensors: TensorMessage[]): Promise<void> {
  const wanted = tensors
    .filter(({ dataLocation }) => dataLocation === EXTERNAL)
    .map((tensor) => ({ tensor, ...blaming(titleOf(model, tensor), () => placeOf(tensor)) }));
  for (const path of new Set(wanted.map((each) => each.path))) {
    const file = await model.open(path);
    if (!file) {
      const advice = 'Keep the two together, or give both as files by name';
      throw new WasmTrainError('NOT_FOUND', `${model.name} has its weights in ${describe(path)}. ${advice}.`);
    }
    let total = 0;
    for (const { tensor, offset, length } of wanted.filter((each) => each.path === path)) {
      total += length;
      if (Math.max(offset + length, total) > file.source.size) {
        throw damaged(`${titleOf(model, tensor)} needs more than the ${file.source.size} bytes of ${file.name}.`);
      }
      tensor.rawData = await file.source.read(offset, length);
    }
  }
}
