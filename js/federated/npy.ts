// NumPy's .npy, the form of every array in Flower: a magic string, a Python dict as text, and the values.

import { bytesOf, decodeText, encodeText, joinBytes } from '../base/bytes.js';
import { volume, type TensorData } from '../base/shape.js';

const MAGIC = [0x93, ...encodeText('NUMPY')];
const VERSION = [1, 0];
/** The magic, the version, and two bytes for the length of the dict. */
const PREFIX_LENGTH = 10;
const ALIGNMENT = 64;

const FLOATS = new Map<string, Float32ArrayConstructor | Float64ArrayConstructor>([
  ['<f4', Float32Array],
  ['<f8', Float64Array],
]);

export function encodeNpy({ data, shape }: TensorData): Uint8Array {
  const dict = `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join(' ')})}`;
  const length = Math.ceil((PREFIX_LENGTH + dict.length + 1) / ALIGNMENT) * ALIGNMENT - PREFIX_LENGTH;
  const prefix = Uint8Array.of(...MAGIC, ...VERSION, length & 0xff, length >> 8);
  return joinBytes([prefix, encodeText(`${dict.padEnd(length - 1)}\n`), bytesOf(data)]);
}

/** NumPy stores a transposed array with its first axis changing fastest. */
function toRowMajor(values: Float32Array, shape: number[]): Float32Array<ArrayBuffer> {
  return Float32Array.from(values, (_, index) => {
    let source = 0;
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      source = source * shape[axis] + (index % shape[axis]);
      index = Math.floor(index / shape[axis]);
    }
    return values[source];
  });
}

/** Throws a plain error unless the bytes hold float32 or float64. */
export function decodeNpy(bytes: Uint8Array): TensorData {
  if (![...MAGIC, ...VERSION].every((byte, index) => bytes[index] === byte)) throw new Error('it is not a NumPy array');
  const start = PREFIX_LENGTH + bytes[8] + (bytes[9] << 8);
  const dict = decodeText(bytes.subarray(PREFIX_LENGTH, start));
  const type = /'descr': '(.*?)'/.exec(dict)?.[1] ?? '';
  const shape = (/'shape': \((.*?)\)/.exec(dict)?.[1].match(/\d+/g) ?? []).map(Number);

  const Floats = FLOATS.get(type);
  if (!Floats) throw new Error(`its type is "${type}", and not float32 or float64`);
  if (bytes.length - start !== volume(shape) * Floats.BYTES_PER_ELEMENT) throw new Error('it is cut short');
  const data = new Float32Array(new Floats(bytes.slice(start).buffer));
  return { data: dict.includes("'fortran_order': True") ? toRowMajor(data, shape) : data, shape };
}
