// Weights in a safetensors file, which are read a piece at a time.

import { WasmTrainError } from '../base/errors.js';
import { bytesPerValue, OPEN, showShape } from '../base/shape.js';
import { SAFETENSORS_DTYPES, type Safetensors, type StoredTensor } from './safetensors.js';

const PIECE_BYTES = 1 << 22;

export interface StoredWeight extends Omit<StoredTensor, 'dtype'> {
  source: Safetensors['source'];
  dtype: keyof typeof SAFETENSORS_DTYPES;
}

/** Throws unless the file has real numbers of that shape under `name`. */
export function findWeight({ source, tensors }: Safetensors, name: string, shape: number[]): StoredWeight {
  const tensor = tensors.get(name);
  if (!tensor)
    throw new WasmTrainError('BAD_FILE', `${source.name} lacks the tensor "${name}", which the model needs.`);
  if (
    tensor.shape.length !== shape.length ||
    shape.some((size, axis) => size !== OPEN && size !== tensor.shape[axis])
  ) {
    const message = `${source.name} has "${name}" of shape ${showShape(tensor.shape)}, but the model needs ${showShape(shape)}.`;
    throw new WasmTrainError('BAD_FILE', message);
  }
  const dtype = (['float32', 'bfloat16', 'float16'] as const).find((each) => SAFETENSORS_DTYPES[each] === tensor.dtype);
  if (!dtype) {
    throw new WasmTrainError('UNSUPPORTED', `${source.name} has "${name}" as ${tensor.dtype}. Use F32, F16 or BF16.`);
  }
  return { ...tensor, source, dtype };
}

/** The exponent's bits within the upper 16 of a number. They are all set in NaN and infinity alone. */
const EXPONENTS = { float32: 0x7f80, bfloat16: 0x7f80, float16: 0x7c00 };

function isAllFinite({ buffer, byteOffset, length }: Uint8Array, dtype: StoredWeight['dtype']): boolean {
  const halves = new Uint16Array(buffer, byteOffset, length / 2);
  const stride = bytesPerValue(dtype) / 2;
  const exponent = EXPONENTS[dtype];
  for (let at = stride - 1; at < halves.length; at += stride) if ((halves[at] & exponent) === exponent) return false;
  return true;
}

export async function* weightPieces(weights: Map<string, StoredWeight>) {
  for (const [name, { source, dtype, offset, byteLength }] of weights) {
    for (let done = 0; done < byteLength; done += PIECE_BYTES) {
      const bytes = await source.read(offset + done, Math.min(PIECE_BYTES, byteLength - done));
      if (!isAllFinite(bytes, dtype)) {
        throw new WasmTrainError(
          'BAD_FILE',
          `${source.name} is damaged: "${name}" holds NaN or infinity. Get a new copy.`,
        );
      }
      yield { name, first: done / bytesPerValue(dtype), bytes, dtype };
    }
  }
}

/** Throws whatever `writeWeights` would, for a model that must not be left half written. */
export async function checkWeights(weights: Map<string, StoredWeight>): Promise<void> {
  const pieces = weightPieces(weights);
  while (!(await pieces.next()).done);
}
