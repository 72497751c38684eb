// GPT-2 (Radford et al., 2019) and DistilGPT2.

import { count, fraction, positive } from '../../base/options.js';
import { OPEN } from '../../base/shape.js';
import { ops } from '../../graph/ops.js';
import { FAN_IN, type Activation } from '../../graph/settings.js';
import type { Tensor } from '../../graph/tensor.js';
import * as layers from '../../layers/index.js';
import { LayerMaker } from '../../layers/layer.js';
import { dropoutOf, languageHead, layerCount, unsupported, type Config, type GeneratorFamily } from './family.js';

const ACTIVATIONS = new Map<unknown, Activation>([
  ['gelu_new', 'geluTanh'],
  ['gelu_fast', 'geluTanh'],
  ['gelu_pytorch_tanh', 'geluTanh'],
  ['gelu', 'gelu'],
  ['relu', 'relu'],
]);

/** A dense layer whose weight is [inputs, units], which Transformers calls Conv1D. */
function project(x: Tensor, name: string, units: number): Tensor {
  const maker = new LayerMaker('dense', { name }, {});
  const weights = [maker.weight('weight', [OPEN, units], FAN_IN), maker.weight('bias', [units], FAN_IN)];
  return maker.node('dense', [x, ...weights], { transposed: 1 });
}

function readSettings(config: Config) {
  const { activation_function: given = 'gelu_new' } = config;
  const activation = ACTIVATIONS.get(given);
  if (!activation) throw unsupported('activation_function', given);
  if (config.add_cross_attention) throw unsupported('add_cross_attention', true);
  const width = count(config.n_embd, 'n_embd');
  const rate = (key: string): number => fraction(config[key] ?? 0.1, key);
  return {
    activation,
    width,
    inner: count(config.n_inner ?? 4 * width, 'n_inner'),
    heads: count(config.n_head, 'n_head'),
    epsilon: positive(config.layer_norm_epsilon ?? 1e-5, 'layer_norm_epsilon'),
    rates: { embedding: rate('embd_pdrop'), attention: rate('attn_pdrop'), residual: rate('resid_pdrop') },
  };
}

export const gpt2: GeneratorFamily = {
  type: 'gpt2',
  title: 'GPT-2',
  loraTargets: ['c_attn', 'c_proj', 'c_fc'],
  contextLength: (config) => count(config.n_positions ?? 1024, 'n_positions'),

  logits(ids, config) {
    const { activation, width, inner, heads, epsilon, rates } = readSettings(config);
    const words = count(config.vocab_size, 'vocab_size');
    const norm = (x: Tensor, name: string): Tensor => layers.layerNorm({ name, epsilon })(x);
    const addBranch = (x: Tensor, branch: Tensor): Tensor => ops.add(x, dropoutOf(rates.residual)(branch));

    function attend(x: Tensor, name: string, depth: number): Tensor {
      const all = project(x, `${name}.c_attn`, 3 * width);
      const [query, key, value] = [0, 1, 2].map((part) =>
        layers.slice({ start: part * width, end: (part + 1) * width })(all),
      );
      const usual = config.scale_attn_weights === false ? 1 : Math.sqrt(heads / width);
      const scale = config.scale_attn_by_inverse_layer_idx ? usual / (depth + 1) : usual;
      const attention = layers.attention({ name, numHeads: heads, causal: true, scale, dropout: rates.attention });
      return project(attention(query, key, value), `${name}.c_proj`, width);
    }

    const embedding = layers.embedding({ name: 'transformer.wte', inputDim: words, outputDim: width });
    const positions = layers.positionEmbedding({ name: 'transformer.wpe', maxLength: this.contextLength(config) });
    let x = dropoutOf(rates.embedding)(positions(embedding(ids)));
    for (let depth = 0; depth < layerCount(config.n_layer, 'n_layer'); depth++) {
      const name = `transformer.h.${depth}`;
      x = addBranch(x, attend(norm(x, `${name}.ln_1`), `${name}.attn`, depth));
      const widened = project(norm(x, `${name}.ln_2`), `${name}.mlp.c_fc`, inner);
      x = addBranch(x, project(layers.activation({ activation })(widened), `${name}.mlp.c_proj`, width));
    }
    return languageHead(embedding, words, config.tie_word_embeddings !== false)(norm(x, 'transformer.ln_f'));
  },
};
