// Streams weights from a safetensors file into an engine.

import { WasmTrainError } from '../base/errors.js';
import { OPEN, showShape } from '../base/shape.js';
import type { Connection } from '../client/connection.js';
import { DTYPE_BYTES } from '../core/exports.js';
import { SAFETENSORS_DTYPES, type Safetensors, type StoredTensor } from '../formats/safetensors.js';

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

/** No more than one piece is in memory beside the model. */
export async function writeWeights(
  engine: Connection,
  weights: Map<string, StoredWeight>,
  signal?: AbortSignal,
): Promise<void> {
  for (const [name, { source, dtype, offset, byteLength }] of weights) {
    for (let done = 0; done < byteLength; done += PIECE_BYTES) {
      const bytes = await source.read(offset + done, Math.min(PIECE_BYTES, byteLength - done));
      const first = done / DTYPE_BYTES[dtype];
      await engine.call('writeWeight', [name, first, bytes, dtype], { signal, transfer: [bytes.buffer] });
    }
  }
}
