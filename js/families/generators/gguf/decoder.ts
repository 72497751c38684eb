// Llama and its kin in GGUF.

import type { Metadata } from '../../../formats/gguf/writer.js';
import type { ModelConfig } from '../../config.js';
import type { Config } from '../../family.js';
import type { Decoder } from '../decoder.js';
import { readGgufRotary, writeRotary } from './rotary.js';
import { notInGguf, tensorName, tidy, wordsAndTying, type GgufModel, type GgufTraits } from './traits.js';

export interface DecoderNames {
  modelType: string;
  className: string;
  /** GGUF's. */
  architecture: string;
}

const LAYERS = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  lm_head: 'output',
  input_layernorm: 'attn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'self_attn.q_norm': 'attn_q_norm',
  'self_attn.k_norm': 'attn_k_norm',
  post_attention_layernorm: 'ffn_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

const GEMMA_LAYERS = {
  ...LAYERS,
  post_attention_layernorm: 'post_attention_norm',
  pre_feedforward_layernorm: 'ffn_norm',
  post_feedforward_layernorm: 'post_ffw_norm',
};

/** llama.cpp takes every sixth layer of a Gemma to see all tokens, and the rest a window. */
const GEMMA_PERIOD = 6;

/** It knows the one Gemma that scales its scores otherwise, of 27 billion weights, by its depth. */
function gemmaScalar({
  depth,
  width,
  heads,
  headSize,
}: Pick<Decoder, 'depth' | 'width' | 'heads' | 'headSize'>): number {
  return depth === 62 ? width / heads : headSize;
}

function writeGemma(decoder: Decoder): Metadata {
  const { gemma, local } = decoder;
  if (!gemma || !local) return {};
  if (gemma.scoreScale !== gemmaScalar(decoder) ** -0.5) throw notInGguf('that query_pre_attn_scalar');
  if (local.layers.some((isLocal, layer) => isLocal === ((layer + 1) % GEMMA_PERIOD === 0)) || local.rotary.scaling) {
    throw notInGguf('those layer_types');
  }
  return { 'attention.sliding_window': local.window, 'rope.freq_base_swa': { float: local.rotary.theta } };
}

function readGemma({ settings }: GgufModel, scalar: number): Config {
  settings.expect('attention.sliding_window_pattern', GEMMA_PERIOD);
  const window = settings.fields['attention.sliding_window'];
  return {
    sliding_window: window || undefined,
    sliding_window_pattern: window ? GEMMA_PERIOD : 1,
    rope_local_base_freq: tidy(settings.fields['rope.freq_base_swa']),
    query_pre_attn_scalar: scalar,
    final_logit_softcapping: settings.fields.final_logit_softcapping || undefined,
  };
}

export function decoderInGguf(names: DecoderNames, readDecoder: (config: ModelConfig) => Decoder): GgufTraits {
  const { architecture } = names;
  const isLlama = architecture === 'llama';
  return {
    architecture,

    tensors(config) {
      const { gemma, headSize } = readDecoder(config);
      return (weight) => ({
        name: tensorName(weight, gemma ? GEMMA_LAYERS : LAYERS),
        pairedRows: isLlama && /\.[qk]_proj\./.test(weight) ? headSize : undefined,
        shift: gemma && weight.endsWith('norm.weight') ? 1 : undefined,
      });
    },

    write(config) {
      const decoder = readDecoder(config);
      const rotary = writeRotary(decoder.rotary, decoder.headSize);
      if (rotary.rotaryFactors && !isLlama) throw notInGguf("Llama 3's rotary scaling");
      if (decoder.normsHeads && decoder.biased.length > 0) throw notInGguf('attention_bias');
      const settings = {
        block_count: decoder.depth,
        context_length: decoder.contextLength,
        embedding_length: decoder.width,
        feed_forward_length: decoder.inner,
        vocab_size: decoder.words,
        'attention.head_count': decoder.heads,
        'attention.head_count_kv': decoder.keyHeads,
        'attention.key_length': decoder.headSize,
        'attention.value_length': decoder.headSize,
        'attention.layer_norm_rms_epsilon': { float: decoder.epsilon },
      };
      return { ...rotary, settings: { ...settings, ...rotary.settings, ...writeGemma(decoder) } };
    },

    read(file) {
      const { settings, tensors } = file;
      const depth = settings.layers('block_count');
      const width = settings.size('embedding_length');
      const heads = settings.size('attention.head_count');
      const headSize = settings.size('attention.key_length', width / heads);
      return {
        model_type: names.modelType,
        architectures: [names.className],
        ...wordsAndTying(file),
        num_hidden_layers: depth,
        max_position_embeddings: settings.size('context_length'),
        hidden_size: width,
        intermediate_size: settings.size('feed_forward_length'),
        num_attention_heads: heads,
        num_key_value_heads: settings.size('attention.head_count_kv', heads),
        head_dim: headSize,
        rms_norm_eps: tidy(settings.epsilon('attention.layer_norm_rms_epsilon')),
        ...readGgufRotary(file, headSize),
        ...(isLlama && {
          attention_bias: tensors.has('blk.0.attn_q.bias'),
          mlp_bias: tensors.has('blk.0.ffn_up.bias'),
        }),
        ...(architecture === 'gemma3' && readGemma(file, gemmaScalar({ depth, width, heads, headSize }))),
      };
    },
  };
}
