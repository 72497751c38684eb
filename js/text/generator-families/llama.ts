// Llama (Touvron et al., 2023), and models of its build such as SmolLM2 and TinyLlama.

import { count, fraction, positive, record } from '../../base/options.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';
import * as layers from '../../layers/index.js';
import { languageHead, layerCount, unsupported, type Config, type GeneratorFamily } from './family.js';

const SCALING_KEYS = new Map<unknown, string[]>([
  ['default', []],
  ['linear', ['factor']],
  ['llama3', ['factor', 'low_freq_factor', 'high_freq_factor', 'original_max_position_embeddings']],
]);

/** Transformers 5 has `rope_parameters` for what were `rope_theta` and `rope_scaling`. */
function readRotary(config: Config): { rotaryTheta: number; rotaryScaling?: number[] } {
  const rope = record(config.rope_scaling ?? config.rope_parameters ?? {}, 'rope_scaling');
  const type = rope.rope_type ?? rope.type ?? 'default';
  const keys = SCALING_KEYS.get(type);
  if (!keys) throw unsupported('rope_type', type);
  return {
    rotaryTheta: positive(rope.rope_theta ?? config.rope_theta ?? 10000, 'rope_theta'),
    rotaryScaling: keys.length > 0 ? keys.map((key) => positive(rope[key], key)) : undefined,
  };
}

function readSettings(config: Config) {
  const { hidden_act: activation = 'silu' } = config;
  if (activation !== 'silu') throw unsupported('hidden_act', activation);
  const size = (key: string, usual?: number): number => count(config[key] ?? usual, key);
  const [width, numHeads] = [size('hidden_size'), size('num_attention_heads')];
  return {
    width,
    words: size('vocab_size'),
    inner: size('intermediate_size'),
    headSize: size('head_dim', width / numHeads),
    epsilon: positive(config.rms_norm_eps ?? 1e-6, 'rms_norm_eps'),
    attention: {
      numHeads,
      numKeyValueHeads: size('num_key_value_heads', numHeads),
      causal: true,
      dropout: fraction(config.attention_dropout ?? 0, 'attention_dropout'),
      ...readRotary(config),
    },
  };
}

export const llama: GeneratorFamily = {
  type: 'llama',
  title: 'Llama, which includes SmolLM2',
  loraTargets: ['q_proj', 'v_proj'],
  contextLength: (config) => count(config.max_position_embeddings ?? 2048, 'max_position_embeddings'),

  logits(ids, config) {
    const { width, words, inner, headSize, epsilon, attention } = readSettings(config);
    const norm = (x: Tensor, name: string): Tensor => layers.rmsNorm({ name, epsilon })(x);

    function attend(x: Tensor, name: string): Tensor {
      const useBias = Boolean(config.attention_bias);
      const project = (part: string, units: number) => layers.dense({ name: `${name}.${part}`, units, useBias });
      const query = project('q_proj', attention.numHeads * headSize)(x);
      const [key, value] = ['k_proj', 'v_proj'].map((part) => project(part, attention.numKeyValueHeads * headSize)(x));
      return project('o_proj', width)(layers.attention({ name, ...attention })(query, key, value));
    }

    function feedForward(x: Tensor, name: string): Tensor {
      const useBias = Boolean(config.mlp_bias);
      const project = (part: string, units: number) => layers.dense({ name: `${name}.${part}`, units, useBias });
      return project('down_proj', width)(layers.swiglu()(project('gate_proj', inner)(x), project('up_proj', inner)(x)));
    }

    const embedding = layers.embedding({ name: 'model.embed_tokens', inputDim: words, outputDim: width });
    let x = embedding(ids);
    for (let depth = 0; depth < layerCount(config.num_hidden_layers, 'num_hidden_layers'); depth++) {
      const name = `model.layers.${depth}`;
      x = ops.add(x, attend(norm(x, `${name}.input_layernorm`), `${name}.self_attn`));
      x = ops.add(x, feedForward(norm(x, `${name}.post_attention_layernorm`), `${name}.mlp`));
    }
    return languageHead(embedding, words, config.tie_word_embeddings === true)(norm(x, 'model.norm'));
  },
};
