// Qwen2 (Yang et al., 2024) and Qwen2.5: Llama, with biases on queries, keys and values.

import type { ModelConfig } from '../config.js';
import { decoderFamily } from './decoder-family.js';
import { readSizes, usualRotary, type Decoder } from './decoder.js';

const USUAL = { words: 151936, width: 4096, inner: 22016, depth: 32, heads: 32, contextLength: 32768 };

export function readQwen(config: ModelConfig, headSize?: number): Omit<Decoder, 'biased'> {
  config.expect('hidden_act', 'silu');
  config.expect('use_sliding_window', false);
  return { ...readSizes(config, { ...USUAL, headSize }), rotary: usualRotary(config) };
}

export const qwen2 = decoderFamily({
  title: 'Qwen2',
  modelType: 'qwen2',
  className: 'Qwen2ForCausalLM',
  architecture: 'qwen2',
  read: (config) => ({ ...readQwen(config), biased: ['q_proj', 'k_proj', 'v_proj'] }),
});
