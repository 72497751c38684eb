// A file that has no batch becomes a model of which each sample is all that the file takes.

import { isRecord } from '../../base/options.js';
import { sameShape } from '../../base/shape.js';
import { shapeOf } from '../../model/arrays.js';
import { splitByName } from '../../model/dataset.js';
import type { ImportedModel } from '../../model/formats.js';
import type { Declared, Reading } from './ends.js';

/** Given the file's own shapes, `predict` gives the file's own shapes. `ranks` are those of its outputs. */
export function predictAsFile(inputs: Declared[], reading: Reading, ranks: number[]): ImportedModel['aroundPredict'] {
  const names = inputs.map(({ name }) => name);
  return async (x, predict) => {
    const given = splitByName(x, 'x', names).map(([data]) => data);
    const shapes = given.map((data) => (isRecord(data) ? data.shape : shapeOf(data)));
    if (!shapes.every((shape, at) => Array.isArray(shape) && sameShape(shape, inputs[at].sizes))) return predict(x);
    const batches = given.map((data, at) => (isRecord(data) ? { ...data, shape: [1, ...inputs[at].sizes] } : [data]));
    const results = await predict(
      reading === 'whole' ? Object.fromEntries(names.map((name, at) => [name, batches[at]])) : x,
    );
    return results.map(({ data, shape }, at) => ({ data, shape: shape.slice(shape.length - ranks[at]) }));
  };
}
