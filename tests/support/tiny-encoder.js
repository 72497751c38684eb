// A BERT with a few units and random weights, as the files of a hub model.

import { randomTensor, seeded } from './numbers.js';
import { encodeTensors } from './safetensors.js';

const TOPICS = { fruit: ['apple', 'pear', 'plum'], pet: ['cat', 'dog', 'fish'], city: ['rome', 'москва', '京'] };
const FILLERS = ['the', 'a', 'my', 'is', 'no', '##s', '.'];
const VOCABULARY = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]', ...FILLERS, ...Object.values(TOPICS).flat()];

export const TINY_BERT = {
  model_type: 'bert',
  vocab_size: VOCABULARY.length,
  hidden_size: 16,
  intermediate_size: 24,
  num_attention_heads: 2,
  num_hidden_layers: 2,
  max_position_embeddings: 48,
  hidden_dropout_prob: 0.1,
  attention_probs_dropout_prob: 0.1,
};

/** With `labels` it has a pooler and a classifier. */
export function tinyEncoderTensors(labels) {
  const random = seeded(1);
  const { hidden_size: width, intermediate_size: inner } = TINY_BERT;
  const tensors = {};
  function add(name, shape, low = -0.3, high = 0.3) {
    tensors[`${name}.weight`] = randomTensor(random, shape, low, high);
    tensors[`${name}.bias`] = randomTensor(random, [shape[0]], -0.1, 0.1);
  }
  const addTable = (name, rows, limit) =>
    (tensors[`bert.embeddings.${name}_embeddings.weight`] = randomTensor(random, [rows, width], -limit, limit));
  addTable('word', VOCABULARY.length, 1);
  addTable('position', TINY_BERT.max_position_embeddings, 0.1);
  addTable('token_type', 2, 0.1);
  add('bert.embeddings.LayerNorm', [width], 0.8, 1.2);
  for (const layer of ['bert.encoder.layer.0', 'bert.encoder.layer.1']) {
    for (const name of ['self.query', 'self.key', 'self.value', 'output.dense']) {
      add(`${layer}.attention.${name}`, [width, width]);
    }
    add(`${layer}.intermediate.dense`, [inner, width]);
    add(`${layer}.output.dense`, [width, inner]);
    for (const name of ['attention.output', 'output']) add(`${layer}.${name}.LayerNorm`, [width], 0.8, 1.2);
  }
  if (labels) {
    add('bert.pooler.dense', [width, width]);
    add('classifier', [labels.length, width]);
  }
  return tensors;
}

export function tinyEncoderFiles({ labels, config } = {}) {
  const head = labels && { architectures: ['BertForSequenceClassification'], id2label: { ...labels } };
  return {
    'config.json': JSON.stringify({ ...TINY_BERT, ...head, ...config }),
    'model.safetensors': encodeTensors(tinyEncoderTensors(labels), { format: 'pt' }),
    'vocab.txt': VOCABULARY.join('\n'),
  };
}

/** Texts of various lengths, each labelled with the topic of its words. */
export function topicExamples(count, labels = ['fruit', 'pet'], seed = 1) {
  const random = seeded(seed);
  const pick = (words) => words[Math.floor(words.length * random())];
  return Array.from({ length: count }, (_, index) => {
    const label = labels[index % labels.length];
    const phrase = () => `${pick(FILLERS.slice(0, 4))} ${pick(TOPICS[label])}`;
    return { input: Array.from({ length: 2 + 4 * random() }, phrase).join(' '), label };
  });
}
