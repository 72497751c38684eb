import { ops } from '../../graph/ops.js';
import { activate, type Activation } from '../../graph/settings.js';
import type { Owner, Tensor } from '../../graph/tensor.js';
import { choice } from './parsers.js';
import { along, WIDTH, type Value } from './value.js';

const SELU_ALPHA = 1.67326324;
const SELU_SCALE = 1.05070098;

const named = (name: Activation) => (x: Tensor, owner: Owner) => activate(x, name, owner);

const ACTIVATIONS: Record<string, (x: Tensor, owner: Owner) => Tensor> = {
  none: named('linear'),
  tanh: named('tanh'),
  sigmoid: named('sigmoid'),
  softmax: named('softmax'),
  softplus: named('softplus'),
  relu: named('relu'),
  leaky_relu: named('leakyRelu'),
  elu: named('elu'),
  swish: named('silu'),
  gelu: named('gelu'),
  tanh_gelu: named('geluTanh'),
  sigmoid_gelu: (x) => ops.mul(x, ops.sigmoid(ops.mul(x, 1.702))),
  selu: (x, owner) => ops.mul(activate(x, 'elu', owner, SELU_ALPHA), SELU_SCALE),
  mish: (x) => ops.mul(x, ops.tanh(activate(x, 'softplus'))),
};

export const activationName = choice(...Object.keys(ACTIVATIONS));

export function activated(value: Value, activation: string, owner: Owner): Value {
  const axes = activation === 'softmax' ? [WIDTH] : [];
  return { ...along(value, axes, (x) => ACTIVATIONS[activation](x, owner)), activation };
}
