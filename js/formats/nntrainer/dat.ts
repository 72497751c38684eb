// A .dat file is records of float32 with no header: each sample's inputs, and then its labels.

import type { ByteSource } from '../../base/bytes.js';
import { WasmTrainError } from '../../base/errors.js';
import { volume, type TensorData } from '../../base/shape.js';
import type { Port, Network } from './network.js';

type Columns = TensorData | Record<string, TensorData>;

export async function decodeDat(source: ByteSource, { inputs, outputs }: Network): Promise<Record<'x' | 'y', Columns>> {
  const sizeOf = (ports: Port[]): number => ports.reduce((sum, { shape }) => sum + volume(shape), 0);
  const stride = sizeOf(inputs) + sizeOf(outputs);
  const count = source.size / (4 * stride);
  if (!Number.isInteger(count) || count === 0) {
    throw new WasmTrainError(
      'BAD_FILE',
      `${source.name} has ${source.size} bytes, but this model's samples take ${4 * stride} each: ` +
        `${sizeOf(inputs)} inputs and ${sizeOf(outputs)} labels, as float32. It is truncated, or another model's.`,
    );
  }
  const records = new Float32Array((await source.read(0, source.size)).buffer);

  function columnsOf(ports: Port[], start: number): Columns {
    const columns = ports.map(({ name, shape }, index): [string, TensorData] => {
      const first = start + sizeOf(ports.slice(0, index));
      const size = volume(shape);
      const data = new Float32Array(count * size);
      for (let sample = 0, at = first; sample < count; sample++, at += stride) {
        data.set(records.subarray(at, at + size), sample * size);
      }
      return [name, { data, shape: [count, ...shape] }];
    });
    return columns.length === 1 ? columns[0][1] : Object.fromEntries(columns);
  }
  return { x: columnsOf(inputs, 0), y: columnsOf(outputs, sizeOf(inputs)) };
}
