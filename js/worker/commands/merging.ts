// Folds low-rank adapters into weights, in place or on their way into a file.

import { volume } from '../../base/shape.js';
import { layOutSafetensors, SAFETENSORS_DTYPES } from '../../formats/safetensors.js';
import type { Merge } from '../../graph/lora.js';
import type { Call } from '../call.js';
import { Parameter } from '../model/parameter.js';

function mergeInto(call: Call, weight: Parameter, { a, b, scale, isTransposed }: Merge): Promise<void> {
  const { network } = call.engine;
  return weight.merge(call, network.parameter(a), network.parameter(b), scale, isTransposed);
}

/** Each B is zeroed with its merge, so that the model computes the same even if memory runs out on the way. */
export function mergeWeights(call: Call, merges: Merge[]): Promise<void> {
  const { engine } = call;
  return call.inTurn(async () => {
    engine.forgetCompiled();
    for (const merge of merges) {
      const b = engine.network.parameter(merge.b);
      await mergeInto(call, engine.network.parameter(merge.weight), merge);
      b.write(0, new Float32Array(volume(b.shape)), 'float32');
    }
  });
}

export async function copyMerged(call: Call, weight: Parameter, merge: Merge, into: Uint8Array): Promise<void> {
  const { name, shape, dtype, byteLength } = weight;
  const copy = new Parameter(call.engine.core, { kind: 'weight', name, shape, dtype });
  try {
    copy.allocate();
    await weight.copyTo(call, into);
    copy.write(0, into.subarray(0, byteLength), dtype);
    await mergeInto(call, copy, merge);
    await copy.copyTo(call, into);
  } finally {
    copy.destroy();
  }
}

export function exportWeights(
  call: Call,
  keys: Map<string, string>,
  metadata: Record<string, string>,
  merges: Merge[],
): Promise<Uint8Array<ArrayBuffer>> {
  const { network } = call.engine;
  const mergeOf = new Map(merges.map((merge) => [merge.weight, merge]));
  return call.inTurn(async () => {
    const weights = [...keys.keys()].map((name) => network.parameter(name));
    const entries = weights.map(({ name, shape, dtype }) => ({
      name: keys.get(name) as string,
      shape,
      dtype: SAFETENSORS_DTYPES[mergeOf.has(name) ? 'float32' : dtype],
    }));
    const { bytes, regions } = layOutSafetensors(entries, { format: 'pt', ...metadata });
    for (const [index, weight] of weights.entries()) {
      const merge = mergeOf.get(weight.name);
      await (merge ? copyMerged(call, weight, merge, regions[index]) : weight.copyTo(call, regions[index]));
    }
    call.transfer.push(bytes.buffer);
    return bytes;
  });
}
