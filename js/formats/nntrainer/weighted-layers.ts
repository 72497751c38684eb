// NNTrainer's layers with weights, by type. Each declares them in the BIN's order, with PyTorch's names and layouts.

import { volume } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';
import type { Build, LayerContext, WeightPlan } from './context.js';
import { amount, axis, choice, count, flag, fraction, listOf, pair, positive } from './parsers.js';
import { along, arranged, CHANNELS, CHANNELS_FIRST, CHANNELS_LAST, channelsFirst, HEIGHT, WIDTH } from './value.js';
import { withSize, type Value } from './value.js';
import { placeWindow } from './windows.js';

const DEFAULT_EPSILON = 1e-3;

/** Gives PyTorch's row for one of NNTrainer's. */
type RowOrder = (row: number) => number;

const sameRow: RowOrder = (row) => row;

function kernel(ctx: LayerContext, name: string, plan: Pick<WeightPlan, 'shape' | 'fans' | 'placeOf'>): Tensor {
  const { section } = ctx;
  const isRegularized = section.get('weight_regularizer', choice('l2norm', 'none')) === 'l2norm';
  const constant = section.get('weight_regularizer_constant', amount) ?? 1;
  const decay = ctx.decay('weight_decay') + (isRegularized ? constant : 0);
  return ctx.weight(name, { ...plan, role: 'weight', initializer: 'xavier_uniform', decay });
}

/** The file holds it as [inputs, units]. */
function matrix(ctx: LayerContext, name: string, units: number, inputs: number, rowOf = sameRow): Tensor {
  const placeOf = (index: number): number => rowOf(index % units) * inputs + Math.floor(index / units);
  return kernel(ctx, name, { shape: [units, inputs], fans: [inputs, units], placeOf });
}

/** One bias, or none. */
function bias(ctx: LayerContext, name: string, units: number, placeOf?: RowOrder): Tensor[] {
  const decay = ctx.decay('bias_decay');
  ctx.section.ignore('bias_initializer');
  if (ctx.section.get('disable_bias', flag)) return [];
  return [ctx.weight(name, { shape: [units], role: 'bias', initializer: 'zeros', decay, placeOf })];
}

function fullyConnected(ctx: LayerContext): Value {
  const { dims } = ctx.input;
  const units = ctx.section.require('unit', count);
  const weights = [matrix(ctx, 'weight', units, dims[WIDTH]), ...bias(ctx, 'bias', units)];
  const product = along(ctx.input, [WIDTH], (x) => ctx.node('dense', [x, ...weights]));
  return { ...product, dims: withSize(dims, WIDTH, units) };
}

function convolution(ctx: LayerContext): Value {
  const { section, input } = ctx;
  const filters = section.require('filters', count);
  const taps = section.require('kernel_size', pair);
  const { attributes, size } = placeWindow(ctx, taps, section.get('dilation', pair));
  const channels = input.dims[CHANNELS];
  const fans: [number, number] = [channels * volume(taps), filters * volume(taps)];
  const weights = [kernel(ctx, 'weight', { shape: [filters, channels, ...taps], fans }), ...bias(ctx, 'bias', filters)];
  const tensor = ctx.node('conv2d', [arranged(input, CHANNELS_LAST), ...weights], attributes);
  return { tensor, dims: [filters, ...size], order: CHANNELS_LAST };
}

function scaleAndShift(ctx: LayerContext, size: number): Tensor[] {
  return [
    ctx.weight('weight', { shape: [size], role: 'gamma', initializer: 'ones', decay: ctx.decay('weight_decay') }),
    ctx.weight('bias', { shape: [size], role: 'beta', initializer: 'zeros', decay: ctx.decay('bias_decay') }),
  ];
}

function batchNormalization(ctx: LayerContext): Value {
  const { section, input } = ctx;
  const kept = section.get('axis', axis) ?? (input.dims[CHANNELS] > 1 ? CHANNELS : WIDTH);
  const shape = [input.dims[kept]];
  const statistics = [
    ctx.weight('running_mean', { shape, role: 'moving_mean', initializer: 'zeros', isState: true }),
    ctx.weight('running_var', { shape, role: 'moving_variance', initializer: 'ones', isState: true }),
  ];
  const weights = [...scaleAndShift(ctx, shape[0]), ...statistics];
  const epsilon = section.get('epsilon', positive) ?? DEFAULT_EPSILON;
  const momentum = 1 - (section.get('momentum', fraction) ?? 0.99);
  return along(input, [kept], (x) => ctx.node('batchNorm', [x, ...weights], { epsilon, momentum, biased: 1 }));
}

function layerNormalization(ctx: LayerContext): Value {
  const { section, input } = ctx;
  const given = section.require('axis', listOf(axis));
  const axes = CHANNELS_FIRST.filter((each) => given.includes(each));
  const size = volume(axes.map((each) => input.dims[each]));
  const weights = scaleAndShift(ctx, size);
  const epsilon = section.get('epsilon', positive) ?? DEFAULT_EPSILON;
  const rows = along(input, axes, (x) => ctx.node('layerNorm', [ops.reshape(x, [-1, size]), ...weights], { epsilon }));
  const shape = rows.order.map((each) => input.dims[each]);
  return { ...rows, tensor: ops.reshape(rows.tensor, shape) };
}

function embedding(ctx: LayerContext): Value {
  const { section, input } = ctx;
  const length = input.dims[WIDTH];
  if (volume(input.dims) !== length) throw section.error(`it takes one row of ids, not ${input.dims.join(':')}`);
  const shape: [number, number] = [section.require('in_dim', count), section.require('out_dim', count)];
  const table = kernel(ctx, 'weight', { shape, fans: shape });
  return channelsFirst(ctx.node('embedding', [input.tensor, table], { realIds: 1 }), [1, length, shape[1]]);
}

/** `gates` gives PyTorch's place for each of NNTrainer's. */
function recurrent(ctx: LayerContext, op: string, gates: number[]): Value {
  const { section, input } = ctx;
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
  const ofInput = [matrix(ctx, 'weight_ih_l0', width, input.dims[WIDTH], rowOf)];
  const ofHidden = [matrix(ctx, 'weight_hh_l0', width, units, rowOf)];
  ofInput.push(...bias(ctx, 'bias_ih_l0', width, rowOf));
  if (!section.get('integrate_bias', flag)) ofHidden.push(...bias(ctx, 'bias_hh_l0', width, rowOf));

  const sequence = ops.reshape(arranged(input, CHANNELS_FIRST), input.dims.slice(HEIGHT));
  const states = ctx.node(op, [ctx.node('dense', [sequence, ...ofInput]), ...ofHidden]);
  if (section.get('return_sequences', flag)) return channelsFirst(states, [1, input.dims[HEIGHT], units]);
  return channelsFirst(ctx.node('slice', [states], { axis: 0, start: -1 }), [1, 1, units]);
}

export const WEIGHTED_LAYERS: Record<string, Build> = {
  fully_connected: fullyConnected,
  conv2d: convolution,
  batch_normalization: batchNormalization,
  layer_normalization: layerNormalization,
  embedding,
  lstm: (ctx) => recurrent(ctx, 'lstm', [0, 1, 2, 3]),
  gru: (ctx) => recurrent(ctx, 'gru', [1, 0, 2]),
};
