import { isRecord } from '../../base/options.js';
import { sameShape, type TensorData } from '../../base/shape.js';
import type { FileShapes } from '../../formats/model-format.js';
import { shapeOf } from '../data/arrays.js';
import { splitByName } from '../data/dataset.js';

/** Runs `predict`, which gives each output of the graph, on data that may have a file's own shapes and no batch. */
export async function predictAsFile(
  { inputs, isOneSample, outputRanks }: FileShapes,
  x: unknown,
  predict: (x: unknown) => Promise<TensorData[]>,
): Promise<TensorData[]> {
  const names = inputs.map(({ name }) => name);
  const given = splitByName(x, 'x', names).map(([data]) => data);
  const shapes = given.map((data) => (isRecord(data) ? data.shape : shapeOf(data)));
  if (!shapes.every((shape, at) => Array.isArray(shape) && sameShape(shape, inputs[at].sizes))) return predict(x);
  const batches = given.map((data, at) => (isRecord(data) ? { ...data, shape: [1, ...inputs[at].sizes] } : [data]));
  const results = await predict(isOneSample ? Object.fromEntries(names.map((name, at) => [name, batches[at]])) : x);
  return results.map(({ data, shape }, at) => ({ data, shape: shape.slice(shape.length - outputRanks[at]) }));
}
