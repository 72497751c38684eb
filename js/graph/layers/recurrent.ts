// Recurrent layers. Names, layouts and initial values are those of PyTorch's nn.LSTM and nn.GRU.

import { boolean, count } from '../../base/options.js';
import { OPEN } from '../../base/shape.js';
import { initializer, type InitializerOption } from '../settings.js';
import type { Initializer } from '../spec.js';
import { LayerMaker, type Layer, type WeightedLayerOptions } from './layer.js';

export interface RecurrentOptions extends WeightedLayerOptions {
  units: number;
  /** Give every step's state, as [steps, units], and not only the last. */
  returnSequences?: boolean;
  useBias?: boolean;
  kernelInitializer?: InitializerOption;
  recurrentInitializer?: InitializerOption;
  biasInitializer?: InitializerOption;
}

const RULES = {
  units: count,
  returnSequences: boolean,
  useBias: boolean,
  kernelInitializer: initializer,
  recurrentInitializer: initializer,
  biasInitializer: initializer,
};

function recurrent(op: string, gates: number, options: RecurrentOptions): Layer {
  const maker = new LayerMaker(op, options, RULES);
  const units = maker.required('units');
  const usual: Initializer = { fill: 'uniform', scale: 1 / Math.sqrt(units) };
  const { kernelInitializer = usual, recurrentInitializer = usual, biasInitializer = usual } = maker.options;
  const weightsOf = (side: string, width: number, start: Initializer) => [
    maker.weight(`weight_${side}_l0`, [gates * units, width], start),
    ...(maker.options.useBias === false ? [] : [maker.weight(`bias_${side}_l0`, [gates * units], biasInitializer)]),
  ];
  const project = maker.op('dense', {}, weightsOf('ih', OPEN, kernelInitializer));
  const recur = maker.op(op, {}, weightsOf('hh', units, recurrentInitializer));
  return maker.layer((x) => {
    const states = recur(project(x));
    if (maker.options.returnSequences) return states;
    return maker.node('reshape', [maker.node('slice', [states], { axis: 0, start: -1 })], { shape: [units] });
  });
}

/** [steps, features] to [units]. */
export function lstm(options: RecurrentOptions): Layer {
  return recurrent('lstm', 4, options);
}

/** [steps, features] to [units]. */
export function gru(options: RecurrentOptions): Layer {
  return recurrent('gru', 3, options);
}
