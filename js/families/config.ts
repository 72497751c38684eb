// Reads the config.json of a Transformers model.

import { describe, WasmTrainError } from '../base/errors.js';
import { boolean, count, fraction, integerFrom, positive } from '../base/options.js';
import type { Activation } from '../graph/settings.js';

const ACTIVATIONS = new Map<unknown, Activation>([
  ['gelu', 'gelu'],
  ['gelu_new', 'geluTanh'],
  ['gelu_pytorch_tanh', 'geluTanh'],
  ['relu', 'relu'],
  ['silu', 'silu'],
  ['swish', 'silu'],
]);

/** More layers than any model has. A file must not keep the page building a graph for minutes. */
const MOST_LAYERS = 256;

/** A config may leave out what has Transformers' default value, which each method takes as `usual`. */
export class ModelConfig {
  constructor(readonly fields: Record<string, unknown>) {}

  flag(key: string, usual: boolean): boolean {
    return boolean(this.fields[key] ?? usual, key);
  }

  size(key: string, usual?: number): number {
    return count(this.fields[key] ?? usual, key);
  }

  layers(key: string, usual?: number): number {
    return integerFrom(1, MOST_LAYERS)(this.fields[key] ?? usual, key);
  }

  rate(key: string, usual: number): number {
    return fraction(this.fields[key] ?? usual, key);
  }

  epsilon(key: string, usual?: number): number {
    return positive(this.fields[key] ?? usual, key);
  }

  activation(key: string, usual: string): Activation {
    return ACTIVATIONS.get(this.fields[key] ?? usual) ?? this.#refuse(key, [...ACTIVATIONS.keys()]);
  }

  /** For a setting of which only the default is supported. */
  expect(key: string, usual: unknown): void {
    if ((this.fields[key] ?? usual) !== usual) this.#refuse(key, [usual]);
  }

  #refuse(key: string, supported: unknown[]): never {
    const message = `The model's ${key} is ${describe(this.fields[key])}. Choose a model with ${supported.map(describe).join(' or ')}.`;
    throw new WasmTrainError('UNSUPPORTED', message);
  }
}
