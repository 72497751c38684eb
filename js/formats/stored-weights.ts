// Weights in a file, which are read a piece at a time.

import { WasmTrainError } from '../base/errors.js';
import { bytesPerValue, OPEN, showShape, type WeightType } from '../base/shape.js';
import { entryOf, SAFETENSORS_DTYPES, type Safetensors, type StoredTensor } from './safetensors.js';
import { isAllFinite, suitsRows } from './weight-types.js';

const PIECE_VALUES = 1 << 20;

export interface StoredWeight extends Omit<StoredTensor, 'dtype'> {
  source: Safetensors['source'];
  dtype: WeightType;
  /** The type that it has in the model while it is frozen, if its layer takes that. Otherwise it is float32. */
  keptAs?: WeightType;
  /** The file holds its transpose. */
  isTransposed?: boolean;
}

export function checkShape(fileName: string, name: string, found: number[], needed: number[]): void {
  if (found.length === needed.length && needed.every((size, axis) => size === OPEN || size === found[axis])) return;
  const message = `${fileName} has "${name}" of shape ${showShape(found)}, but the model needs ${showShape(needed)}.`;
  throw new WasmTrainError('BAD_FILE', message);
}

/** Throws unless the file has real numbers of that shape under `name`, of the type `declared` if one is. */
export function findWeight(
  { source, tensors }: Safetensors,
  name: string,
  shape: number[],
  declared?: WeightType,
): StoredWeight {
  const tensor = tensors.get(name);
  if (!tensor)
    throw new WasmTrainError('BAD_FILE', `${source.name} lacks the tensor "${name}", which the model needs.`);
  if (declared) {
    const entry = entryOf({ name, shape, dtype: declared });
    checkShape(source.name, name, tensor.shape, entry.shape);
    if (entry.dtype === tensor.dtype && suitsRows(declared, shape))
      return { ...tensor, source, shape, dtype: declared, keptAs: declared };
    throw new WasmTrainError('BAD_FILE', `${source.name} says that "${name}" is ${declared}, and it is not.`);
  }
  checkShape(source.name, name, tensor.shape, shape);
  const dtype = (['float32', 'bfloat16', 'float16'] as const).find((each) => SAFETENSORS_DTYPES[each] === tensor.dtype);
  if (!dtype) {
    throw new WasmTrainError('UNSUPPORTED', `${source.name} has "${name}" as ${tensor.dtype}. Use F32, F16 or BF16.`);
  }
  return { ...tensor, source, dtype, keptAs: dtype === 'bfloat16' ? dtype : undefined };
}

export async function* weightPieces(weights: Map<string, StoredWeight>) {
  for (const [name, { source, dtype, offset, byteLength, isTransposed }] of weights) {
    const pieceBytes = PIECE_VALUES * bytesPerValue(dtype);
    for (let done = 0; done < byteLength; done += pieceBytes) {
      const bytes = await source.read(offset + done, Math.min(pieceBytes, byteLength - done));
      if (!isAllFinite(bytes, dtype)) {
        throw new WasmTrainError(
          'BAD_FILE',
          `${source.name} is damaged: "${name}" holds NaN or infinity. Get a new copy.`,
        );
      }
      yield { name, first: done / bytesPerValue(dtype), bytes, dtype, isTransposed };
    }
  }
}

/** Throws whatever `writeWeights` would, for a model that must not be left half written. */
export async function checkWeights(weights: Map<string, StoredWeight>): Promise<void> {
  const pieces = weightPieces(weights);
  while (!(await pieces.next()).done);
}
