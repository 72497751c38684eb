import { notInGguf, tensorName, tidy, wordsAndTying, type GgufTraits } from './traits.js';

const LAYERS = {
  'transformer.wte': 'token_embd',
  'transformer.wpe': 'position_embd',
  'transformer.ln_f': 'output_norm',
  lm_head: 'output',
  ln_1: 'attn_norm',
  'attn.c_attn': 'attn_qkv',
  'attn.c_proj': 'attn_output',
  ln_2: 'ffn_norm',
  'mlp.c_fc': 'ffn_up',
  'mlp.c_proj': 'ffn_down',
};

export const gpt2InGguf: GgufTraits = {
  architecture: 'gpt2',
  tensors: () => (weight) => ({ name: tensorName(weight, LAYERS), isTransposed: /\.c_\w+\.weight$/.test(weight) }),

  write(config) {
    if (config.activation('activation_function', 'gelu_new') !== 'geluTanh')
      throw notInGguf('that activation_function');
    if (!config.flag('scale_attn_weights', true) || config.flag('scale_attn_by_inverse_layer_idx', false)) {
      throw notInGguf('a scale of its own on attention');
    }
    const width = config.size('n_embd', 768);
    const settings = {
      block_count: config.layers('n_layer', 12),
      context_length: config.size('n_positions', 1024),
      embedding_length: width,
      feed_forward_length: config.size('n_inner', 4 * width),
      'attention.head_count': config.size('n_head', 12),
      'attention.layer_norm_epsilon': { float: config.epsilon('layer_norm_epsilon', 1e-5) },
    };
    return { settings };
  },

  read: (file) => ({
    model_type: 'gpt2',
    architectures: ['GPT2LMHeadModel'],
    ...wordsAndTying(file),
    n_layer: file.settings.size('block_count'),
    n_positions: file.settings.size('context_length'),
    n_embd: file.settings.size('embedding_length'),
    n_inner: file.settings.size('feed_forward_length'),
    n_head: file.settings.size('attention.head_count'),
    layer_norm_epsilon: tidy(file.settings.epsilon('attention.layer_norm_epsilon')),
  }),
};
