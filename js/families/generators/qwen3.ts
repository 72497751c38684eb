// Qwen3 (Yang et al., 2025): Llama, with a norm on each head's queries and keys.

import { decoderFamily } from './decoder-family.js';
import { ATTENTION_PROJECTIONS } from './decoder.js';
import { readQwen } from './qwen2.js';

export const qwen3 = decoderFamily({
  title: 'Qwen3',
  modelType: 'qwen3',
  className: 'Qwen3ForCausalLM',
  architecture: 'qwen3',
  read: (config) => ({
    ...readQwen(config, 128),
    biased: config.flag('attention_bias', false) ? ATTENTION_PROJECTIONS : [],
    normsHeads: true,
  }),
});
