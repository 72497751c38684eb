// Gemma 3's text model (Gemma Team, 2025). Most of its layers see only a window, and have rotary positions of their own.

import { invalid } from '../../base/errors.js';
import { arrayOf, oneOf, positive, record } from '../../base/options.js';
import type { ModelConfig } from '../config.js';
import { decoderFamily } from './decoder-family.js';
import { ATTENTION_PROJECTIONS, readSizes } from './decoder.js';
import { readRotary } from './rotary.js';

const USUAL = { words: 262208, width: 2304, inner: 9216, depth: 26, heads: 8, keyHeads: 4, headSize: 256 };

function localLayers(config: ModelConfig, depth: number): boolean[] {
  const { layer_types: given } = config.fields;
  const period = config.size('sliding_window_pattern', 6);
  if (!given) return Array.from({ length: depth }, (_, layer) => (layer + 1) % period !== 0);
  const types = arrayOf(oneOf('sliding_attention', 'full_attention'))(given, 'layer_types');
  if (types.length !== depth) throw invalid(`layer_types has ${types.length} entries, for ${depth} layers.`);
  return types.map((type) => type === 'sliding_attention');
}

export const gemma3 = decoderFamily({
  title: "Gemma 3's text model",
  modelType: 'gemma3_text',
  className: 'Gemma3ForCausalLM',
  architecture: 'gemma3',
  read(config) {
    config.expect('hidden_activation', 'gelu_pytorch_tanh');
    config.expect('use_bidirectional_attention', false);
    config.expect('final_logit_softcapping', null);
    const { fields } = config;
    const sizes = readSizes(config, { ...USUAL, contextLength: 131072, isTied: true });
    const ropes = record(fields.rope_parameters ?? {}, 'rope_parameters');
    return {
      ...sizes,
      rotary: readRotary(fields.rope_scaling ?? ropes.full_attention, fields.rope_theta ?? 1e6),
      local: {
        window: config.size('sliding_window', 4096),
        rotary: readRotary(ropes.sliding_attention, fields.rope_local_base_freq ?? 10000),
        layers: localLayers(config, sizes.depth),
      },
      biased: config.flag('attention_bias', false) ? ATTENTION_PROJECTIONS : [],
      normsHeads: true,
      gemma: { scoreScale: positive(fields.query_pre_attn_scalar ?? 256, 'query_pre_attn_scalar') ** -0.5 },
    };
  },
});
