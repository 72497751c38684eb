// The layers under a table model's head, which grow with its categories.

import { invalid } from '../../base/errors.js';
import { sameShape } from '../../base/shape.js';
import { Graph } from '../../graph/graph.js';
import { dropout } from '../../graph/layers/plain.js';
import { dense } from '../../graph/layers/weighted.js';
import { input } from '../../graph/tensor.js';
import type { Network } from '../../model/network.js';
import type { Body } from '../head.js';
import { featureWidth, widthOf } from './encode.js';
import type { TableColumn } from './schema.js';

export const FEATURES_INPUT = 'features';

const HIDDEN = ['hidden1', 'hidden2'];
const UNITS = 64;
const DROPOUT = 0.1;
const FIRST_WEIGHT = `${HIDDEN[0]}.weight`;

/** Until the columns are known, it has no weights. */
export function hiddenLayers(columns?: TableColumn[]): Graph {
  const features = input({ name: FEATURES_INPUT, shape: [columns ? featureWidth(columns) : 1] });
  const layers = HIDDEN.flatMap((name) => [
    dense({ name, units: UNITS, activation: 'relu' }),
    dropout({ rate: DROPOUT }),
  ]);
  return new Graph([features], [{ tensor: columns ? layers.reduce((x, layer) => layer(x), features) : features }]);
}

/** For a file, whose columns may not be those of its graph. */
export function checkNetwork({ weightShapes }: Network, columns: TableColumn[]): void {
  if (sameShape(weightShapes.get(FIRST_WEIGHT) ?? [], [UNITS, featureWidth(columns)])) return;
  throw invalid('its network does not fit its columns.');
}

/** New categories start with no effect. */
function widen(weights: Float32Array, before: TableColumn[], after: TableColumn[]): Float32Array {
  const rows = weights.length / featureWidth(before);
  const widened = new Float32Array(rows * featureWidth(after));
  let from = 0;
  let to = 0;
  for (let row = 0; row < rows; row++) {
    before.forEach((column, index) => {
      widened.set(weights.subarray(from, (from += widthOf(column))), to);
      to += widthOf(after[index]);
    });
  }
  return widened;
}

/** Undefined if the layers for `before` will do. */
export function bodyFor(before: TableColumn[] | undefined, after: TableColumn[]): Body | undefined {
  if (before && featureWidth(before) === featureWidth(after)) return undefined;
  return {
    graph: hiddenLayers(after),
    carryOver: before && ((name, values) => (name === FIRST_WEIGHT ? widen(values, before, after) : values)),
    widenInput: before && ((values) => widen(values, before, after)),
  };
}
