// Remembers the table of each embedding layer, so that another layer can be tied to it.

import { describe, invalid } from '../../base/errors.js';
import type { Rule } from '../../base/options.js';
import type { Tensor } from '../tensor.js';
import type { Layer } from './layer.js';

const tables = new WeakMap<Layer, Tensor>();

export function withTable(layer: Layer, table: Tensor): Layer {
  tables.set(layer, table);
  return layer;
}

export const embeddingTable: Rule<Tensor> = (value, name) => {
  const table = tables.get(value as Layer);
  if (!table) throw invalid(`${name} must be a layer from layers.embedding(), but it is ${describe(value)}.`);
  return table;
};
