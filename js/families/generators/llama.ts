// Llama (Touvron et al., 2023), and models of its build such as SmolLM2 and TinyLlama.

import { describe, WasmTrainError } from '../../base/errors.js';
import { positive, record } from '../../base/options.js';
import * as layers from '../../graph/layers/index.js';
import { ops } from '../../graph/ops.js';
import type { Tensor } from '../../graph/tensor.js';
import type { ModelConfig } from '../config.js';
import { languageHead, type GeneratorFamily } from './family.js';

const SCALING_KEYS = new Map<unknown, string[]>([
  ['default', []],
  ['linear', ['factor']],
  ['llama3', ['factor', 'low_freq_factor', 'high_freq_factor', 'original_max_position_embeddings']],
]);

/** Transformers 5 has `rope_parameters` for what were `rope_theta` and `rope_scaling`. */
function readRotary({ fields: config }: ModelConfig): { rotaryTheta: number; rotaryScaling?: number[] } {
  const rope = record(config.rope_scaling ?? config.rope_parameters ?? {}, 'rope_scaling');
  const type = rope.rope_type ?? rope.type ?? 'default';
  const keys = SCALING_KEYS.get(type);
  if (!keys) {
    const message = `The model's rope_type is ${describe(type)}. Choose a model with "default", "linear" or "llama3".`;
    throw new WasmTrainError('UNSUPPORTED', message);
  }
  return {
    rotaryTheta: positive(rope.rope_theta ?? config.rope_theta ?? 10000, 'rope_theta'),
    rotaryScaling: keys.length > 0 ? keys.map((key) => positive(rope[key], key)) : undefined,
  };
}

export const llama: GeneratorFamily = {
  title: 'Llama, which includes SmolLM2',
  matches: (config) => config.model_type === 'llama',
  loraTargets: ['q_proj', 'v_proj'],
  contextLength: (config) => config.size('max_position_embeddings', 2048),

  logits(ids, config) {
    config.expect('hidden_act', 'silu');
    const words = config.size('vocab_size', 32000);
    const width = config.size('hidden_size', 4096);
    const inner = config.size('intermediate_size', 11008);
    const numHeads = config.size('num_attention_heads', 32);
    const headSize = config.size('head_dim', width / numHeads);
    const epsilon = config.epsilon('rms_norm_eps', 1e-6);
    const attention = {
      numHeads,
      numKeyValueHeads: config.size('num_key_value_heads', numHeads),
      causal: true,
      dropout: config.rate('attention_dropout', 0),
      ...readRotary(config),
    };
    const norm = (x: Tensor, name: string): Tensor => layers.rmsNorm({ name, epsilon })(x);

    function attend(x: Tensor, name: string): Tensor {
      const useBias = config.flag('attention_bias', false);
      const project = (part: string, units: number) => layers.dense({ name: `${name}.${part}`, units, useBias });
      const query = project('q_proj', attention.numHeads * headSize)(x);
      const [key, value] = ['k_proj', 'v_proj'].map((part) => project(part, attention.numKeyValueHeads * headSize)(x));
      return project('o_proj', width)(layers.attention({ name, ...attention })(query, key, value));
    }

    function feedForward(x: Tensor, name: string): Tensor {
      const useBias = config.flag('mlp_bias', false);
      const project = (part: string, units: number) => layers.dense({ name: `${name}.${part}`, units, useBias });
      return project('down_proj', width)(layers.swiglu()(project('gate_proj', inner)(x), project('up_proj', inner)(x)));
    }

    const embedding = layers.embedding({ name: 'model.embed_tokens', inputDim: words, outputDim: width });
    let x = embedding(ids);
    for (let depth = 0; depth < config.layers('num_hidden_layers', 32); depth++) {
      const name = `model.layers.${depth}`;
      x = ops.add(x, attend(norm(x, `${name}.input_layernorm`), `${name}.self_attn`));
      x = ops.add(x, feedForward(norm(x, `${name}.post_attention_layernorm`), `${name}.mlp`));
    }
    return languageHead(embedding, words, config.flag('tie_word_embeddings', false))(norm(x, 'model.norm'));
  },
};
