// A BIN file is float32 weights with no header, then perhaps Adam's moments, then perhaps two counters.

import { decodeText } from '../../base/bytes.js';
import type { WasmTrainError } from '../../base/errors.js';
import { volume, type TensorData } from '../../base/shape.js';

export interface StoredWeight {
  name: string;
  /** As the model has it. */
  shape: number[];
  /** Where the model has the file's number at `index`, unless their layouts are the same. */
  placeOf?: (index: number) => number;
  /** Whether Adam keeps moments for it. */
  isTrained: boolean;
}

export interface Bin {
  weights: Record<string, TensorData>;
  /** NNTrainer's epoch and iteration, or no bytes. */
  counters: Uint8Array;
}

const ADAM_MARK = 'adam';
const COUNTER_BYTES = 8;

const bytesFor = (weights: StoredWeight[]): number => weights.reduce((sum, { shape }) => sum + 4 * volume(shape), 0);

/** `fail` makes an error that says where the file was named. */
export function decodeBin(bytes: Uint8Array, layout: StoredWeight[], fail: (cause: string) => WasmTrainError): Bin {
  const size = bytesFor(layout);
  const withMoments = size + ADAM_MARK.length + 2 * bytesFor(layout.filter(({ isTrained }) => isTrained));
  const hasMoments = decodeText(bytes.subarray(size, size + ADAM_MARK.length)) === ADAM_MARK;
  const end = hasMoments ? withMoments : size;
  if (bytes.length !== end && bytes.length !== end + COUNTER_BYTES) {
    throw fail(
      `has the wrong size. It has ${bytes.length} bytes, but the model's ${size / 4} weights take ${size}, or ` +
        `${withMoments} with Adam's moments, and ${COUNTER_BYTES} more after training. Use the BIN saved with this INI`,
    );
  }

  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const weights: Bin['weights'] = {};
  let offset = 0;
  for (const { name, shape, placeOf } of layout) {
    const data = new Float32Array(volume(shape));
    for (let index = 0; index < data.length; index++, offset += 4) {
      data[placeOf?.(index) ?? index] = view.getFloat32(offset, true);
    }
    if (!data.every(Number.isFinite)) throw fail(`is damaged: "${name}" holds NaN or infinity`);
    weights[name] = { data, shape };
  }
  return { weights, counters: bytes.slice(end) };
}

export function encodeBin({ weights, counters }: Bin, layout: StoredWeight[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(bytesFor(layout) + counters.length);
  const view = new DataView(bytes.buffer);
  let offset = 0;
  for (const { name, placeOf } of layout) {
    const { data } = weights[name];
    for (let index = 0; index < data.length; index++, offset += 4) {
      view.setFloat32(offset, data[placeOf?.(index) ?? index], true);
    }
  }
  bytes.set(counters, offset);
  return bytes;
}
