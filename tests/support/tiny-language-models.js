// A GPT-2 and a Llama of two narrow layers, with random weights and a token for each byte, as Transformers' files.

import { randomTensor, seeded } from './numbers.js';
import { encodeTensors } from './safetensors.js';

export const END_ID = 256;
export const TURN_ID = 257;
export const CONTEXT = 64;
const WORDS = 258;

/** GPT-2 spells each byte as a printable character. */
function byteVocabulary() {
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  let next = 256;
  const spell = (byte) => String.fromCharCode(isPrintable(byte) ? byte : next++);
  return Object.fromEntries(Array.from({ length: 256 }, (_, byte) => [spell(byte), byte]));
}

function tokenizerFiles(chatTemplate) {
  const flags = { special: true, normalized: false, single_word: false, lstrip: false, rstrip: false };
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true };
  const tokenizer = {
    version: '1.0',
    added_tokens: ['<end>', '<turn>'].map((content, index) => ({ id: END_ID + index, content, ...flags })),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: byteLevel,
    decoder: byteLevel,
    model: { type: 'BPE', vocab: byteVocabulary(), merges: [] },
  };
  return {
    'tokenizer.json': JSON.stringify(tokenizer),
    'tokenizer_config.json': JSON.stringify({ eos_token: '<end>', chat_template: chatTemplate }),
  };
}

const CHAT_TEMPLATE =
  "{% for m in messages %}{{ '<turn>' + m.role[0] + ':' + m.content + '<end>\\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<turn>a:' }}{% endif %}";

function gpt2(random, width, inner) {
  const tensors = {};
  const add = (name, shape, size = 0.2) => (tensors[name] = randomTensor(random, shape, -size, size));
  const addNorm = (name) => {
    tensors[`${name}.weight`] = randomTensor(random, [width], 0.8, 1.2);
    add(`${name}.bias`, [width]);
  };
  // As on the hub, these lack the prefix `transformer.`.
  add('wte.weight', [WORDS, width], 0.3);
  add('wpe.weight', [CONTEXT, width], 1);
  const shapes = {
    'attn.c_attn': [width, 3 * width],
    'attn.c_proj': [width, width],
    'mlp.c_fc': [width, inner],
    'mlp.c_proj': [inner, width],
  };
  for (const layer of ['h.0', 'h.1']) {
    for (const norm of ['ln_1', 'ln_2']) addNorm(`${layer}.${norm}`);
    for (const [name, shape] of Object.entries(shapes)) {
      add(`${layer}.${name}.weight`, shape);
      add(`${layer}.${name}.bias`, [shape[1]]);
    }
  }
  addNorm('ln_f');
  const config = { model_type: 'gpt2', n_embd: width, n_inner: inner, n_head: 4, n_layer: 2, n_positions: CONTEXT };
  return { config, tensors };
}

function toBfloat16({ data, shape }) {
  return { data: Uint16Array.from(new Uint32Array(data.buffer), (bits) => bits >>> 16), shape };
}

function llama(random, width, inner, depth = 2) {
  const tensors = {};
  const add = (name, shape, low = -0.3, high = 0.3) => {
    tensors[`${name}.weight`] = toBfloat16(randomTensor(random, shape, low, high));
  };
  add('model.embed_tokens', [WORDS, width]);
  for (const layer of Array.from({ length: depth }, (_, index) => `model.layers.${index}`)) {
    for (const name of ['input', 'post_attention']) add(`${layer}.${name}_layernorm`, [width], 0.8, 1.2);
    for (const name of 'qkvo') add(`${layer}.self_attn.${name}_proj`, ['kv'.includes(name) ? width / 2 : width, width]);
    for (const name of ['gate', 'up']) add(`${layer}.mlp.${name}_proj`, [inner, width]);
    add(`${layer}.mlp.down_proj`, [width, inner]);
  }
  add('model.norm', [width], 0.8, 1.2);
  add('lm_head', [WORDS, width], -0.6, 0.6);
  const config = {
    model_type: 'llama',
    torch_dtype: 'bfloat16',
    hidden_size: width,
    intermediate_size: inner,
    num_attention_heads: 4,
    num_key_value_heads: 2,
    num_hidden_layers: depth,
    max_position_embeddings: CONTEXT,
  };
  return { config, tensors };
}

/** Only the Llama has a chat template. `changes` go into config.json. */
export function tinyModelFiles(family, changes = {}, width = 32) {
  const { config, tensors } = { gpt2, llama }[family](seeded(1), width, 1.5 * width, changes.num_hidden_layers);
  return {
    'config.json': JSON.stringify({
      ...config,
      vocab_size: WORDS,
      bos_token_id: END_ID,
      eos_token_id: END_ID,
      ...changes,
    }),
    'model.safetensors': encodeTensors(tensors, { format: 'pt' }),
    ...tokenizerFiles(family === 'llama' ? CHAT_TEMPLATE : undefined),
  };
}

/** The ids of a text for these models. */
export const idsOf = (text) => [...Buffer.from(text)];
