// What a layer is built from, and where it declares its weights.

import { ONES, ZEROS } from '../../graph/settings.js';
import type { Attributes, Initializer } from '../../graph/spec.js';
import { node, weight, type Owner, type Tensor } from '../../graph/tensor.js';
import type { StoredWeight } from './bin.js';
import type { Section } from './ini.js';
import { amount, keyOf } from './parsers.js';
import type { Value } from './value.js';

type Initialize = (fanIn: number, fanOut: number) => Initializer;

const normal = (variance: number): Initializer => ({ fill: 'normal', scale: Math.sqrt(variance) });
const uniform = (square: number): Initializer => ({ fill: 'uniform', scale: Math.sqrt(square) });

const INITIALIZERS = {
  zeros: () => ZEROS,
  ones: () => ONES,
  none: () => ZEROS,
  lecun_normal: (fanIn) => normal(1 / fanIn),
  lecun_uniform: (fanIn) => uniform(1 / fanIn),
  xavier_normal: (fanIn, fanOut) => normal(2 / (fanIn + fanOut)),
  xavier_uniform: (fanIn, fanOut) => uniform(6 / (fanIn + fanOut)),
  he_normal: (fanIn) => normal(2 / fanIn),
  he_uniform: (fanIn) => uniform(6 / fanIn),
} satisfies Record<string, Initialize>;

export interface WeightPlan extends Pick<StoredWeight, 'shape' | 'placeOf'> {
  /** The section's key for it is `<role>_initializer`. */
  role: string;
  initializer: keyof typeof INITIALIZERS;
  /** The inputs and the outputs that one number takes part in. By default both are the weight's first size. */
  fans?: [number, number];
  decay?: number;
  /** Makes it a running statistic, which is frozen with the layer's weight. */
  isState?: boolean;
}

export type Build = (ctx: LayerContext) => Value | Value[];

export class LayerContext {
  /** In the order of the BIN file. */
  readonly weights: StoredWeight[] = [];
  readonly owner: Owner;

  constructor(
    readonly section: Section,
    readonly inputs: Value[],
    private readonly isTrainable: boolean,
  ) {
    this.owner = { kind: 'layer', name: section.name };
  }

  get input(): Value {
    if (this.inputs.length === 1) return this.inputs[0];
    throw this.section.error(`it takes one input, but input_layers names ${this.inputs.length}`, 'input_layers');
  }

  /** The share of a weight that is added to its gradient. */
  decay(key: 'weight_decay' | 'bias_decay'): number {
    return this.section.get(key, amount) ?? 0;
  }

  weight(name: string, plan: WeightPlan): Tensor {
    const { shape, placeOf, role, fans = [shape[0], shape[0]], decay, isState } = plan;
    const initialize: Initialize =
      this.section.get(`${role}_initializer`, keyOf<Initialize>(INITIALIZERS)) ?? INITIALIZERS[plan.initializer];
    this.weights.push({
      name: `${this.section.name}.${name}`,
      shape,
      placeOf,
      isTrained: this.isTrainable && !isState,
    });
    return weight(this.owner, {
      suffix: `.${name}`,
      shape,
      initializer: initialize(...fans),
      frozen: !this.isTrainable,
      follows: isState ? '.weight' : undefined,
      decay: decay || undefined,
    });
  }

  node(op: string, inputs: Tensor[], attributes?: Partial<Attributes>): Tensor {
    return node(op, inputs, attributes, this.owner);
  }
}
