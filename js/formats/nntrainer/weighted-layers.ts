// NNTrainer's layers with weights, by type. Each declares them in the BIN's order, with PyTorch's names and layouts.

import { volume } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';
import { amount, axis, choice, count, flag, fraction, listOf, pair, positive } from './forms.js';
import type { Build, Site, WeightPlan } from './site.js';
import { along, arranged, CHANNELS, CHANNELS_FIRST, CHANNELS_LAST, channelsFirst, HEIGHT, WIDTH } from './value.js';
import { withSize, type Value } from './value.js';
import { placeWindow } from './windows.js';

const DEFAULT_EPSILON = 1e-3;

/** Gives PyTorch's row for one of NNTrainer's. */
type RowOrder = (row: number) => number;

const sameRow: RowOrder = (row) => row;

function kernel(site: Site, name: string, plan: Pick<WeightPlan, 'shape' | 'fans' | 'placeOf'>): Tensor {
  const { section } = site;
  const isRegularized = section.get('weight_regularizer', choice('l2norm', 'none')) === 'l2norm';
  const constant = section.get('weight_regularizer_constant', amount) ?? 1;
  const decay = site.decay('weight_decay') + (isRegularized ? constant : 0);
  return site.weight(name, { ...plan, role: 'weight', initializer: 'xavier_uniform', decay });
}

/** The file holds it as [inputs, units]. */
function matrix(site: Site, name: string, units: number, inputs: number, rowOf = sameRow): Tensor {
  const placeOf = (index: number): number => rowOf(index % units) * inputs + Math.floor(index / units);
  return kernel(site, name, { shape: [units, inputs], fans: [inputs, units], placeOf });
}

/** One bias, or none. */
function bias(site: Site, name: string, units: number, placeOf?: RowOrder): Tensor[] {
  const decay = site.decay('bias_decay');
  site.section.ignore('bias_initializer');
  if (site.section.get('disable_bias', flag)) return [];
  return [site.weight(name, { shape: [units], role: 'bias', initializer: 'zeros', decay, placeOf })];
}

function fullyConnected(site: Site): Value {
  const { dims } = site.input;
  const units = site.section.require('unit', count);
  const weights = [matrix(site, 'weight', units, dims[WIDTH]), ...bias(site, 'bias', units)];
  const product = along(site.input, [WIDTH], (x) => site.node('dense', [x, ...weights]));
  return { ...product, dims: withSize(dims, WIDTH, units) };
}

function convolution(site: Site): Value {
  const { section, input } = site;
  const [filters, taps] = [section.require('filters', count), section.require('kernel_size', pair)];
  const { attributes, size } = placeWindow(site, taps, section.get('dilation', pair));
  const channels = input.dims[CHANNELS];
  const fans: [number, number] = [channels * volume(taps), filters * volume(taps)];
  const weights = [
    kernel(site, 'weight', { shape: [filters, channels, ...taps], fans }),
    ...bias(site, 'bias', filters),
  ];
  const tensor = site.node('conv2d', [arranged(input, CHANNELS_LAST), ...weights], attributes);
  return { tensor, dims: [filters, ...size], order: CHANNELS_LAST };
}

function scaleAndShift(site: Site, size: number): Tensor[] {
  return [
    site.weight('weight', { shape: [size], role: 'gamma', initializer: 'ones', decay: site.decay('weight_decay') }),
    site.weight('bias', { shape: [size], role: 'beta', initializer: 'zeros', decay: site.decay('bias_decay') }),
  ];
}

function batchNormalization(site: Site): Value {
  const { section, input } = site;
  const kept = section.get('axis', axis) ?? (input.dims[CHANNELS] > 1 ? CHANNELS : WIDTH);
  const shape = [input.dims[kept]];
  const statistics = [
    site.weight('running_mean', { shape, role: 'moving_mean', initializer: 'zeros', isState: true }),
    site.weight('running_var', { shape, role: 'moving_variance', initializer: 'ones', isState: true }),
  ];
  const weights = [...scaleAndShift(site, shape[0]), ...statistics];
  const epsilon = section.get('epsilon', positive) ?? DEFAULT_EPSILON;
  const momentum = 1 - (section.get('momentum', fraction) ?? 0.99);
  return along(input, [kept], (x) => site.node('batchNorm', [x, ...weights], { epsilon, momentum, biased: 1 }));
}

function layerNormalization(site: Site): Value {
  const { section, input } = site;
  const given = section.require('axis', listOf(axis));
  const axes = CHANNELS_FIRST.filter((each) => given.includes(each));
  const size = volume(axes.map((each) => input.dims[each]));
  const weights = scaleAndShift(site, size);
  const epsilon = section.get('epsilon', positive) ?? DEFAULT_EPSILON;
  const rows = along(input, axes, (x) => site.node('layerNorm', [ops.reshape(x, [-1, size]), ...weights], { epsilon }));
  const shape = rows.order.map((each) => input.dims[each]);
  return { ...rows, tensor: ops.reshape(rows.tensor, shape) };
}

function embedding(site: Site): Value {
  const { section, input } = site;
  const length = input.dims[WIDTH];
  if (volume(input.dims) !== length) throw section.error(`it takes one row of ids, not ${input.dims.join(':')}`);
  const shape: [number, number] = [section.require('in_dim', count), section.require('out_dim', count)];
  const table = kernel(site, 'weight', { shape, fans: shape });
  return channelsFirst(site.node('embedding', [input.tensor, table], { realIds: 1 }), [1, length, shape[1]]);
}

/** `gates` gives PyTorch's place for each of NNTrainer's. */
function recurrent(site: Site, op: string, gates: number[]): Value {
  const { section, input } = site;
  if (input.dims[CHANNELS] > 1) throw section.error(`it takes 1:steps:features, not ${input.dims.join(':')}`);
  section.get('hidden_state_activation', choice('tanh'));
  section.get('recurrent_activation', choice('sigmoid'));
  section.get('bidirectional', choice('false'));
  section.get('reset_after', choice('true'));
  if (section.get('dropout_rate', fraction)) {
    throw section.error('dropout between steps is not supported. Use a dropout layer', 'dropout_rate', 'UNSUPPORTED');
  }

  const units = section.require('unit', count);
  const width = gates.length * units;
  const rowOf: RowOrder = (row) => gates[Math.floor(row / units)] * units + (row % units);
  const ofInput = [matrix(site, 'weight_ih_l0', width, input.dims[WIDTH], rowOf)];
  const ofHidden = [matrix(site, 'weight_hh_l0', width, units, rowOf)];
  ofInput.push(...bias(site, 'bias_ih_l0', width, rowOf));
  if (!section.get('integrate_bias', flag)) ofHidden.push(...bias(site, 'bias_hh_l0', width, rowOf));

  const sequence = ops.reshape(arranged(input, CHANNELS_FIRST), input.dims.slice(HEIGHT));
  const states = site.node(op, [site.node('dense', [sequence, ...ofInput]), ...ofHidden]);
  if (section.get('return_sequences', flag)) return channelsFirst(states, [1, input.dims[HEIGHT], units]);
  return channelsFirst(site.node('slice', [states], { axis: 0, start: -1 }), [1, 1, units]);
}

export const WEIGHTED_LAYERS: Record<string, Build> = {
  fully_connected: fullyConnected,
  conv2d: convolution,
  batch_normalization: batchNormalization,
  layer_normalization: layerNormalization,
  embedding,
  lstm: (site) => recurrent(site, 'lstm', [0, 1, 2, 3]),
  gru: (site) => recurrent(site, 'gru', [1, 0, 2]),
};
