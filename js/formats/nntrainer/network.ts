// Builds the graph of an INI's layers, and finds its inputs, outputs and loss.

import { quoteAll } from '../../base/errors.js';
import { volume } from '../../base/shape.js';
import type { Loss } from '../../graph/losses.js';
import { ops } from '../../graph/ops.js';
import { input, type Tensor } from '../../graph/tensor.js';
import { activated, activationName } from './activations.js';
import type { StoredWeight } from './bin.js';
import { LayerContext } from './context.js';
import type { Section } from './ini.js';
import { inGraphOrder, type Linked } from './layer-list.js';
import { choice, flag, type Connection } from './parsers.js';
import { PLAIN_LAYERS, reshaped } from './plain-layers.js';
import type { Settings } from './settings.js';
import { arranged, CHANNELS_FIRST, channelsFirst, outerShape, WIDTH, type Value } from './value.js';
import { WEIGHTED_LAYERS } from './weighted-layers.js';

/** An input or an output. */
export interface Port {
  name: string;
  shape: number[];
  tensor: Tensor;
}

interface Output extends Port {
  loss?: Loss;
  lossWeight?: number;
}

export interface Network {
  /** Both in the order of a record of samples. */
  inputs: Port[];
  outputs: Output[];
  weights: StoredWeight[];
}

const LAYERS = { ...WEIGHTED_LAYERS, ...PLAIN_LAYERS };
const layerType = choice(...Object.keys(LAYERS));

/** These give their one value at every index. */
const isFanOut = (section: Section): boolean => ['multiout', 'output'].includes(section.require('type', layerType));

function buildLayer(ctx: LayerContext): Value[] {
  const { section, owner } = ctx;
  let values = [LAYERS[section.require('type', layerType)](ctx)].flat();
  const activation = section.get('activation', activationName) ?? 'none';
  if (activation !== 'none') values = values.map((value) => activated(value, activation, owner));
  if (section.get('flatten', flag)) values = values.map((value) => reshaped(value));
  section.finish();
  return values;
}

function outputOf(section: Section, value: Value, settings: Settings): Output {
  const shape = outerShape(value.dims);
  const end = { name: section.name, shape, tensor: ops.reshape(arranged(value, CHANNELS_FIRST), shape) };
  const loss = value.loss ?? settings.loss;
  if (loss !== 'cross') return { ...end, loss: loss === 'mse' ? loss : undefined };
  if (value.activation === 'sigmoid') return { ...end, loss: 'binaryCrossEntropy' };
  if (value.activation !== 'softmax') throw section.error('loss = cross needs it to end in a softmax or a sigmoid');
  // NNTrainer sums over a sample's rows, where crossEntropy takes their mean.
  return { ...end, loss: 'crossEntropy', lossWeight: volume(value.dims) / value.dims[WIDTH] };
}

/** [Model] may put the inputs or outputs in another order than the file's. */
function inGivenOrder<T extends Port>(ports: T[], given: Connection[] | undefined, model: Section, key: string): T[] {
  if (!given) return ports;
  const ordered = new Set(given.flatMap(({ layer }) => ports.filter(({ name }) => name === layer)));
  if (ordered.size === ports.length && given.length === ports.length) return [...ordered];
  throw model.error(`${key} must name each of ${quoteAll(ports.map(({ name }) => name))} once`, key);
}

export function buildNetwork(layers: Linked[], settings: Settings): Network {
  const inputs = new Map<Linked, Port>();
  const built = new Map<string, { section: Section; values: Value[] }>();
  const weights: StoredWeight[] = [];

  function valueAt({ layer, output }: Connection, reader: Section): Value {
    const source = built.get(layer);
    if (!source) throw reader.error(`it depends on itself, through "${layer}"`, 'input_layers');
    const value = source.values.at(isFanOut(source.section) ? 0 : output);
    if (!value) throw reader.error(`"${layer}" has no output ${output}`, 'input_layers');
    return value;
  }

  function enter(layer: Linked, dims: number[]): Value {
    const end = { name: layer.section.name, shape: outerShape(dims) };
    const tensor = input(end);
    inputs.set(layer, { ...end, tensor });
    return channelsFirst(tensor, dims);
  }

  for (const layer of inGraphOrder(layers)) {
    const { section, sources, inputDims, isTrainable } = layer;
    const values = inputDims ? [enter(layer, inputDims)] : sources.map((source) => valueAt(source, section));
    const ctx = new LayerContext(section, values, isTrainable);
    built.set(section.name, { section, values: buildLayer(ctx) });
    weights.push(...ctx.weights);
  }

  const read = new Set(layers.flatMap(({ sources }) => sources.map(({ layer }) => layer)));
  const outputs = layers
    .filter(({ section }) => !read.has(section.name))
    .map(({ section }) => {
      const [value, ...others] = built.get(section.name)?.values ?? [];
      if (others.length > 0) throw section.error('it has several outputs, so other layers must read them');
      return outputOf(section, value, settings);
    });
  const declared = layers.flatMap((layer) => inputs.get(layer) ?? []);
  return {
    inputs: inGivenOrder(declared, settings.inputs, settings.section, 'input_layers'),
    outputs: inGivenOrder(outputs, settings.labels, settings.section, 'label_layers'),
    weights,
  };
}
