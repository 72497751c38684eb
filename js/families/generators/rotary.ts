// Reads the rotary positions of a config.json.

import { describe, WasmTrainError } from '../../base/errors.js';
import { positive, record } from '../../base/options.js';

export interface Rotary {
  theta: number;
  /** As an attention layer's `rotaryScaling`. */
  scaling?: number[];
}

const SCALING_KEYS = new Map<unknown, string[]>([
  ['default', []],
  ['linear', ['factor']],
  ['llama3', ['factor', 'low_freq_factor', 'high_freq_factor', 'original_max_position_embeddings']],
]);

/** `given` is a `rope_scaling`, or Transformers 5's `rope_parameters`, which holds the theta too. */
export function readRotary(given: unknown, theta: unknown): Rotary {
  const rope = record(given ?? {}, 'rope_scaling');
  const type = rope.rope_type ?? rope.type ?? 'default';
  const keys = SCALING_KEYS.get(type);
  if (!keys) {
    const message = `The model's rope_type is ${describe(type)}. Choose a model with "default", "linear" or "llama3".`;
    throw new WasmTrainError('UNSUPPORTED', message);
  }
  return {
    theta: positive(rope.rope_theta ?? theta, 'rope_theta'),
    scaling: keys.length > 0 ? keys.map((key) => positive(rope[key], key)) : undefined,
  };
}
