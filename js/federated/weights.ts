// Which weights travel: those that train, and the running statistics that go with them. Arrays are matched by name.

import { describe, invalid, quoteAll, reasonOf } from '../base/errors.js';
import { sameShape, showShape, type TensorData } from '../base/shape.js';
import { weightsOf } from '../graph/spec.js';
import type { Network } from '../model/network.js';
import type { Session } from '../model/session.js';
import { decodeNpy, encodeNpy } from './npy.js';
import type { FlowerArray } from './records.js';

type Arrays = Map<string, FlowerArray>;

/** PyTorch's state has a count for each batch norm, which is of no use here. FedAvg needs it back, though. */
const isBatchCount = (name: string): boolean => name.endsWith('.num_batches_tracked');

function readWeight(name: string, { npy }: FlowerArray, wanted: number[]): TensorData {
  const title = `The server's weight ${describe(name)}`;
  let tensor: TensorData;
  try {
    tensor = decodeNpy(npy);
  } catch (error) {
    throw invalid(`${title} cannot be read: ${reasonOf(error)}.`);
  }
  if (!sameShape(tensor.shape, wanted)) {
    throw invalid(`${title} has the shape ${showShape(tensor.shape)}, but the model's has ${showShape(wanted)}.`);
  }
  if (!tensor.data.every(Number.isFinite)) throw invalid(`${title} has values that are not finite.`);
  return tensor;
}

/** Checks the server's arrays against the model. If there are none, the model goes on from its own weights. */
export function readWeights({ weightShapes, rates }: Network, arrays: Arrays): Record<string, TensorData> {
  const weights: Record<string, TensorData> = {};
  for (const [name, array] of arrays) {
    const wanted = weightShapes.get(name);
    if (wanted) weights[name] = readWeight(name, array, wanted);
    else if (!isBatchCount(name)) {
      const own = quoteAll(rates.keys());
      throw invalid(`The server sent the weight ${describe(name)}, which the model does not have. It trains ${own}.`);
    }
  }
  const lacking = [...rates.keys()].filter((name) => !arrays.has(name));
  if (arrays.size > 0 && lacking.length > 0) {
    throw invalid(`The server sent no ${quoteAll(lacking)}, which the model trains. Send them, or freeze them here.`);
  }
  return weights;
}

/** Running statistics that the server left out stay on the device. */
export function trainedWeights({ network, calls }: Session, received: Arrays, signal: AbortSignal) {
  const trained = weightsOf(network.graph.spec).filter((weight) => network.isTrained(weight));
  const names = trained.map(({ name }) => name).filter((name) => received.size === 0 || received.has(name));
  return calls.read(signal, (job) => job.call('getWeights', names));
}

/** The reply to `received`, in its order. */
export function replyArrays(received: Arrays, weights: Record<string, TensorData>): Arrays {
  const arrays = new Map([...received].filter(([name]) => name in weights || isBatchCount(name)));
  for (const [name, tensor] of Object.entries(weights)) {
    arrays.set(name, { dtype: 'float32', shape: tensor.shape, npy: encodeNpy(tensor) });
  }
  return arrays;
}
