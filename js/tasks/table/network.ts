// The network of a table model, which grows with its categories and labels.

import { invalid } from '../../base/errors.js';
import { sameShape } from '../../base/shape.js';
import { Graph } from '../../graph/graph.js';
import { dropout } from '../../graph/layers/plain.js';
import { dense } from '../../graph/layers/weighted.js';
import { ops } from '../../graph/ops.js';
import { ZEROS } from '../../graph/settings.js';
import { input, node, ownInput } from '../../graph/tensor.js';
import { distance } from '../../model/losses.js';
import type { Session } from '../../model/session.js';
import { LABEL_COLUMN } from '../examples.js';
import type { Undo } from '../tuning.js';
import { featureWidth, widthOf } from './encode.js';
import type { Schema, TableColumn } from './schema.js';

export const FEATURES_INPUT = 'features';
export const LOSSES = { classification: ['crossEntropy'], regression: ['mse', 'mae', 'huber'] } as const;
export type TableLoss = (typeof LOSSES)[keyof typeof LOSSES][number];

const HIDDEN = ['hidden1', 'hidden2'];
const UNITS = 64;
const DROPOUT = 0.1;
const FIRST_WEIGHT = `${HIDDEN[0]}.weight`;

function outputWidth({ target }: Schema): number {
  return target.task === 'regression' ? 1 : target.labels.length;
}

/** Until the columns are known, it has no weights. */
export function networkFor(schema: Schema | undefined): Graph {
  const features = input({ name: FEATURES_INPUT, shape: [schema ? featureWidth(schema.columns) : 1] });
  const hidden = HIDDEN.flatMap((name) => [
    dense({ name, units: UNITS, activation: 'relu' }),
    dropout({ rate: DROPOUT }),
  ]);
  const layers = schema ? [...hidden, dense({ name: 'head', units: outputWidth(schema) })] : [];
  return new Graph([features], [{ tensor: layers.reduce((x, layer) => layer(x), features) }]);
}

export function lossGraph(graph: Graph, loss: TableLoss): Graph {
  const { inputs, outputs } = graph;
  if (loss !== 'crossEntropy') {
    const target = ownInput(LABEL_COLUMN, [1]);
    return graph.derive([...inputs, target], [{ tensor: ops.mean(distance(loss, outputs[0].tensor, target)) }]);
  }
  const labels = ownInput(LABEL_COLUMN, [], 'int32');
  const measures = [loss, 'classMatch'].map((op) => ({ tensor: node(op, [outputs[0].tensor, labels]) }));
  return graph.derive([...inputs, labels], measures);
}

/** For a file, whose schema may not be that of its graph. */
export function checkNetwork({ info }: Session, schema: Schema): void {
  const isSound =
    sameShape(info.weightShapes.get(FIRST_WEIGHT) ?? [], [UNITS, featureWidth(schema.columns)]) &&
    sameShape(info.outputShapes[0], [outputWidth(schema)]);
  if (!isSound) throw invalid('its network does not fit its columns and labels.');
}

/** New categories start with no effect. */
function widen(weights: Float32Array, before: TableColumn[], after: TableColumn[]): Float32Array {
  const widened = new Float32Array(UNITS * featureWidth(after));
  let [from, to] = [0, 0];
  for (let unit = 0; unit < UNITS; unit++) {
    before.forEach((column, index) => {
      widened.set(weights.subarray(from, (from += widthOf(column))), to);
      to += widthOf(after[index]);
    });
  }
  return widened;
}

/** Makes the network fit `after`. If that extends `before`, it keeps what it has learned. */
export async function reshapeNetwork(session: Session, before: Schema | undefined, after: Schema): Promise<Undo> {
  const { engine, graph, rates } = session;
  const sizes = (schema: Schema): number[] => [featureWidth(schema.columns), outputWidth(schema)];
  if (before && sameShape(sizes(before), sizes(after))) return () => Promise.resolve();
  const read = async (): Promise<Map<string, Float32Array>> => {
    const weights = await engine.call('getWeights', [[...session.info.weightShapes.keys()]]);
    return new Map(Object.entries(weights).map(([name, { data }]) => [name, data]));
  };

  const old = await read();
  await session.define(networkFor(after));
  if (before) {
    const grown = await read();
    for (const [name, values] of old) {
      grown.get(name)?.set(name === FIRST_WEIGHT ? widen(values, before.columns, after.columns) : values);
    }
    await engine.call('setWeights', [grown]);
    await session.setRates(rates);
  }
  return async () => {
    await session.define(graph, undefined, (weight) => ({ ...weight, initializer: ZEROS }));
    await engine.call('setWeights', [old]);
  };
}
