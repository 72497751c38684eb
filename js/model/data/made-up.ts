// Data for a step whose time matters, and whose result does not.

import { volume, withLength, type TensorData } from '../../base/shape.js';
import type { Term } from '../../graph/losses.js';
import { inputsOf, type GraphSpec } from '../../graph/spec.js';
import type { Dataset } from './dataset.js';
import { usualForms } from './targets.js';

/** Every id and label is 0, which any table has. Other inputs are 1, so that a mask hides nothing. */
export function madeUpBatch(spec: GraphSpec, terms: Term[], count: number, length = 32): Dataset {
  const filled = (shape: readonly number[], value: number): TensorData => ({
    data: new Float32Array(count * volume(shape)).fill(value),
    shape: [count, ...shape],
  });
  const x = inputsOf(spec).map(({ name, shape, dtype }): [string, TensorData] => [
    name,
    filled(withLength(shape, length), dtype === 'int32' ? 0 : 1),
  ]);
  const y = [...usualForms(terms, length).targets].map(([name, { shape }]): [string, TensorData] => [
    name,
    filled(shape, 0),
  ]);
  return { x: Object.fromEntries(x), y: Object.fromEntries(y) };
}
