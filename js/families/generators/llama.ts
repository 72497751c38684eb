// Llama 1 to 3, and models of its build such as SmolLM2 and TinyLlama.

import { decoderFamily } from './decoder-family.js';
import { ATTENTION_PROJECTIONS, readSizes, usualRotary } from './decoder.js';

export const llama = decoderFamily({
  title: 'Llama, which includes SmolLM2',
  modelType: 'llama',
  className: 'LlamaForCausalLM',
  architecture: 'llama',
  read(config) {
    config.expect('hidden_act', 'silu');
    return {
      ...readSizes(config, { words: 32000, width: 4096, inner: 11008, depth: 32, heads: 32, contextLength: 2048 }),
      rotary: usualRotary(config),
      biased: [
        ...(config.flag('attention_bias', false) ? ATTENTION_PROJECTIONS : []),
        ...(config.flag('mlp_bias', false) ? ['gate_proj', 'up_proj', 'down_proj'] : []),
      ],
    };
  },
});
