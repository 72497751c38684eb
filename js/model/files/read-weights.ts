// Streams weights out of an engine. All of one call are of the same step.

import { bytesOf } from '../../base/bytes.js';
import { bytesPerValue, volume, type TensorData } from '../../base/shape.js';
import { entryOf, layOutSafetensors } from '../../formats/safetensors.js';
import type { Merge } from '../../graph/lora.js';
import type { WeightRequest } from '../../protocol/commands.js';
import type { Connection } from '../connection.js';
import type { Session } from '../session.js';

/** Takes the values from `first` on of the request at `index`. The next piece waits for it. */
type Take = (index: number, first: number, bytes: Uint8Array<ArrayBuffer>) => unknown;

export async function readWeights(engine: Connection, requests: WeightRequest[], take: Take, signal?: AbortSignal) {
  const failures: unknown[] = [];
  const piece = async (...given: Parameters<Take>): Promise<boolean> => {
    try {
      await take(...given);
    } catch (error) {
      failures.push(error);
    }
    return failures.length === 0;
  };
  await engine.call('streamWeights', [requests], { signal, listeners: { piece } });
  if (failures.length > 0) throw failures[0];
}

function readInto(engine: Connection, requests: WeightRequest[], regions: Uint8Array[], signal: AbortSignal) {
  const take: Take = (index, first, bytes) => regions[index].set(bytes, first * bytesPerValue(requests[index].dtype));
  return readWeights(engine, requests, take, signal);
}

const mergeOf = (name: string, merges: Merge[]): Merge | undefined => merges.find(({ weight }) => weight === name);

/** Copies as float32. `merges` go into those, and the model's own weights stay unmerged. */
export async function readMerged({ engine, network }: Session, names: string[], merges: Merge[], signal: AbortSignal) {
  const tensors = names.map((name): TensorData => {
    const shape = network.weightShapes.get(name) as number[];
    return { data: new Float32Array(volume(shape)), shape };
  });
  const requests = names.map((name) => ({ name, dtype: 'float32' as const, merge: mergeOf(name, merges) }));
  const regions = tensors.map(({ data }) => bytesOf(data));
  await readInto(engine, requests, regions, signal);
  return Object.fromEntries(names.map((name, index) => [name, tensors[index]]));
}

/** A plain safetensors file, in which `keys` gives each weight's key. Merged and quantized weights become float32. */
export async function exportSafetensors(
  engine: Connection,
  keys: Map<string, string>,
  { metadata, merges = [], signal }: { metadata?: Record<string, string>; merges?: Merge[]; signal: AbortSignal },
): Promise<Uint8Array<ArrayBuffer>> {
  const held = new Map((await engine.call('listWeights', [])).map((weight) => [weight.name, weight]));
  const weights = [...keys.keys()].map((name) => {
    const { shape, dtype = 'float32' } = held.get(name) ?? { shape: [] };
    const merge = mergeOf(name, merges);
    return { name, shape, merge, dtype: merge || bytesPerValue(dtype) < 2 ? 'float32' : dtype };
  });
  const entries = weights.map((weight) => entryOf({ ...weight, name: keys.get(weight.name) as string }));
  const { bytes, regions } = layOutSafetensors(entries, { format: 'pt', ...metadata });
  await readInto(engine, weights, regions, signal);
  return bytes;
}
