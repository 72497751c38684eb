// BERT (Devlin et al., 2018), which MiniLM, E5 and BGE are too.

import * as layers from '../../graph/layers/index.js';
import { ops } from '../../graph/ops.js';
import { bertSizes, dropSome, EncoderLayers, firstRow, firstToken } from '../encoder-layers.js';
import type { EncoderFamily } from './family.js';

const ATTENTION = ['self.query', 'self.key', 'self.value', 'output.dense'];

export const bert: EncoderFamily = {
  title: 'BERT and MiniLM',
  matches: (config) => config.model_type === 'bert',
  loraTargets: ['query', 'value'],

  encode(ids, mask, config) {
    config.expect('position_embedding_type', 'absolute');
    config.expect('is_decoder', false);
    const width = config.size('hidden_size', 768);
    const rate = config.rate('hidden_dropout_prob', 0.1);
    const encoder = new EncoderLayers(bertSizes(config, 0.1));

    const inputDim = config.size('vocab_size', 30522);
    const maxLength = config.size('max_position_embeddings', 512);
    const shape = [config.size('type_vocab_size', 2), width];
    const segments = ops.weight({ name: 'bert.embeddings.token_type_embeddings.weight', shape });
    let x = layers.embedding({ name: 'bert.embeddings.word_embeddings', inputDim, outputDim: width })(ids);
    x = ops.add(x, firstRow(segments)); // a single text is all of the first segment
    x = layers.positionEmbedding({ name: 'bert.embeddings.position_embeddings', maxLength })(x);
    x = dropSome(encoder.norm(x, 'bert.embeddings.LayerNorm'), rate);

    for (let index = 0; index < config.layers('num_hidden_layers', 12); index++) {
      const name = `bert.encoder.layer.${index}`;
      const attended = encoder.selfAttention(x, `${name}.attention`, ATTENTION, mask);
      x = encoder.norm(ops.add(x, dropSome(attended, rate)), `${name}.attention.output.LayerNorm`);
      const fed = encoder.feedForward(x, `${name}.intermediate.dense`, `${name}.output.dense`);
      x = encoder.norm(ops.add(x, dropSome(fed, rate)), `${name}.output.LayerNorm`);
    }
    return x;
  },

  summarize(rows, config) {
    const units = config.size('hidden_size', 768);
    const pooled = layers.dense({ name: 'bert.pooler.dense', units, activation: 'tanh' })(firstToken(rows));
    return dropSome(pooled, config.rate('classifier_dropout', config.rate('hidden_dropout_prob', 0.1)));
  },
};
