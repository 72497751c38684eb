// GPT-2 (Radford et al., 2019) and DistilGPT2.

import { OPEN } from '../../base/shape.js';
import * as layers from '../../graph/layers/index.js';
import { LayerMaker } from '../../graph/layers/layer.js';
import { ops } from '../../graph/ops.js';
import { FAN_IN } from '../../graph/settings.js';
import type { Tensor } from '../../graph/tensor.js';
import { dropSome } from '../encoder-layers.js';
import { languageHead, type GeneratorFamily } from './family.js';
import { gpt2InGguf } from './gguf/gpt2.js';

/** A dense layer whose weight is [inputs, units], which Transformers calls Conv1D. */
function project(x: Tensor, name: string, units: number): Tensor {
  const maker = new LayerMaker('dense', { name }, {});
  const weights = [maker.weight('weight', [OPEN, units], FAN_IN), maker.weight('bias', [units], FAN_IN)];
  return maker.node('dense', [x, ...weights], { transposed: 1 });
}

export const gpt2: GeneratorFamily = {
  title: 'GPT-2',
  matches: (config) => config.model_type === 'gpt2',
  loraTargets: ['c_attn', 'c_proj', 'c_fc'],
  contextLength: (config) => config.size('n_positions', 1024),
  gguf: gpt2InGguf,

  logits(ids, config) {
    config.expect('add_cross_attention', false);
    const words = config.size('vocab_size', 50257);
    const width = config.size('n_embd', 768);
    const inner = config.size('n_inner', 4 * width);
    const heads = config.size('n_head', 12);
    const activation = config.activation('activation_function', 'gelu_new');
    const epsilon = config.epsilon('layer_norm_epsilon', 1e-5);
    const norm = (x: Tensor, name: string): Tensor => layers.layerNorm({ name, epsilon })(x);
    const addBranch = (x: Tensor, branch: Tensor): Tensor =>
      ops.add(x, dropSome(branch, config.rate('resid_pdrop', 0.1)));

    function attend(x: Tensor, name: string, depth: number): Tensor {
      const all = project(x, `${name}.c_attn`, 3 * width);
      const [query, key, value] = [0, 1, 2].map((part) =>
        layers.slice({ start: part * width, end: (part + 1) * width })(all),
      );
      const usual = config.flag('scale_attn_weights', true) ? Math.sqrt(heads / width) : 1;
      const scale = config.flag('scale_attn_by_inverse_layer_idx', false) ? usual / (depth + 1) : usual;
      const dropout = config.rate('attn_pdrop', 0.1);
      const attention = layers.attention({ name, numHeads: heads, causal: true, scale, dropout });
      return project(attention(query, key, value), `${name}.c_proj`, width);
    }

    const embedding = layers.embedding({ name: 'transformer.wte', inputDim: words, outputDim: width });
    const positions = layers.positionEmbedding({ name: 'transformer.wpe', maxLength: this.contextLength(config) });
    let x = dropSome(positions(embedding(ids)), config.rate('embd_pdrop', 0.1));
    for (let depth = 0; depth < config.layers('n_layer', 12); depth++) {
      const name = `transformer.h.${depth}`;
      x = addBranch(x, attend(norm(x, `${name}.ln_1`), `${name}.attn`, depth));
      const widened = project(norm(x, `${name}.ln_2`), `${name}.mlp.c_fc`, inner);
      x = addBranch(x, project(layers.activation({ activation })(widened), `${name}.mlp.c_proj`, width));
    }
    return languageHead(embedding, words, config.flag('tie_word_embeddings', true))(norm(x, 'transformer.ln_f'));
  },
};
