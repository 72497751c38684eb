// The Vision Transformer (Dosovitskiy et al., 2020) as Transformers has it.

import * as layers from '../../graph/layers/index.js';
import { ops } from '../../graph/ops.js';
import { ModelConfig } from '../config.js';
import { bertSizes, dropSome, EncoderLayers, firstRow, firstToken } from '../encoder-layers.js';
import type { ImageFamily } from './family.js';

const ATTENTION = ['attention.query', 'attention.key', 'attention.value', 'output.dense'];
const PILLOW_BICUBIC = 3;

/** Transformers 5 renames these parts of a stored name as it loads a model, in this order. */
const MODULE_NAMES = [
  ['encoder.layer.', 'layers.'],
  ['attention.query', 'q_proj'],
  ['attention.key', 'k_proj'],
  ['attention.value', 'v_proj'],
  ['attention.output.dense', 'attention.o_proj'],
  ['intermediate.dense', 'mlp.fc1'],
  ['output.dense', 'mlp.fc2'],
];

export const vit: ImageFamily = {
  title: "Transformers' ViT",
  matches: ({ model_type: type }) => type === 'vit',
  head: 'classifier',
  loraTargets: ['query', 'value'],
  moduleName: (name) => MODULE_NAMES.reduce((renamed, [stored, now]) => renamed.replace(stored, now), name),

  async preprocessing(fields, readJson) {
    const size = new ModelConfig(fields).size('image_size', 224);
    const given = await readJson('preprocessor_config.json');
    const perChannel = (value: unknown, unchanged: number) =>
      given.do_normalize === false || !Array.isArray(value)
        ? Array<number>(3).fill(given.do_normalize === false ? unchanged : Number(value ?? 0.5))
        : (value as number[]);
    const mean = perChannel(given.image_mean, 0);
    const std = perChannel(given.image_std, 1);
    return { size, resizeTo: size, stretch: true, bicubic: given.resample === PILLOW_BICUBIC, mean, std };
  },

  features(image, fields) {
    const config = new ModelConfig(fields);
    const width = config.size('hidden_size', 768);
    const patch = config.size('patch_size', 16);
    const patches = Math.floor(config.size('image_size', 224) / patch) ** 2;
    const rate = config.rate('hidden_dropout_prob', 0);
    const encoder = new EncoderLayers(bertSizes(config, 0));
    const table = (name: string, rows: number) =>
      ops.reshape(ops.weight({ name: `vit.embeddings.${name}`, shape: [1, rows, width] }), [rows, width]);

    const projection = { filters: width, kernelSize: patch, strides: patch };
    let x = layers.conv2d({ name: 'vit.embeddings.patch_embeddings.projection', ...projection })(image);
    x = ops.reshape(x, [patches, width]);
    // Adding the class token to a row of zeros gives each sample a copy of its own to concatenate.
    const zeros = ops.mul(ops.stopGradient(firstRow(x)), 0);
    x = ops.concat([ops.add(zeros, table('cls_token', 1)), x], 1);
    x = dropSome(ops.add(x, table('position_embeddings', patches + 1)), rate);

    for (let index = 0; index < config.layers('num_hidden_layers', 12); index++) {
      const name = `vit.encoder.layer.${index}`;
      const before = encoder.norm(x, `${name}.layernorm_before`);
      const useBias = fields.qkv_bias !== false;
      x = ops.add(x, dropSome(encoder.selfAttention(before, `${name}.attention`, ATTENTION, undefined, useBias), rate));
      const after = encoder.norm(x, `${name}.layernorm_after`);
      x = ops.add(x, dropSome(encoder.feedForward(after, `${name}.intermediate.dense`, `${name}.output.dense`), rate));
    }
    return encoder.norm(firstToken(x), 'vit.layernorm');
  },
};
