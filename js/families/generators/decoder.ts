// The decoder of Llama (Touvron et al., 2023), and the ways in which later families differ from it.

import { OPEN } from '../../base/shape.js';
import * as layers from '../../graph/layers/index.js';
import { LayerMaker } from '../../graph/layers/layer.js';
import { ops } from '../../graph/ops.js';
import { ONES, ZEROS } from '../../graph/settings.js';
import { node, type Tensor } from '../../graph/tensor.js';
import type { ModelConfig } from '../config.js';
import { languageHead } from './family.js';
import { readRotary, type Rotary } from './rotary.js';

export const ATTENTION_PROJECTIONS = ['q_proj', 'k_proj', 'v_proj', 'o_proj'];

export interface Decoder {
  words: number;
  width: number;
  /** The width of the MLP. */
  inner: number;
  depth: number;
  heads: number;
  keyHeads: number;
  headSize: number;
  contextLength: number;
  epsilon: number;
  dropout: number;
  rotary: Rotary;
  isTied: boolean;
  /** The projections that have a bias. */
  biased: string[];
  /** Whether each head's queries and keys are normalized. */
  normsHeads?: boolean;
  /** Layers that see only the latest tokens. */
  local?: { window: number; rotary: Rotary; layers: boolean[] };
  /** Gemma scales its embeddings and scores, adds 1 to its norms' weights, norms each branch's end, and gates by GELU. */
  gemma?: { scoreScale: number };
}

/** What a family's config means where it is silent. */
interface Usual extends Pick<Decoder, 'words' | 'width' | 'inner' | 'depth' | 'heads' | 'contextLength'> {
  keyHeads?: number;
  headSize?: number;
  isTied?: boolean;
}

/** What all the families' configs have. */
export function readSizes(config: ModelConfig, usual: Usual): Omit<Decoder, 'rotary' | 'biased'> {
  const width = config.size('hidden_size', usual.width);
  const heads = config.size('num_attention_heads', usual.heads);
  return {
    words: config.size('vocab_size', usual.words),
    width,
    inner: config.size('intermediate_size', usual.inner),
    depth: config.layers('num_hidden_layers', usual.depth),
    heads,
    keyHeads: config.size('num_key_value_heads', usual.keyHeads ?? heads),
    headSize: config.size('head_dim', usual.headSize ?? width / heads),
    contextLength: config.size('max_position_embeddings', usual.contextLength),
    epsilon: config.epsilon('rms_norm_eps', 1e-6),
    dropout: config.rate('attention_dropout', 0),
    isTied: config.flag('tie_word_embeddings', usual.isTied ?? false),
  };
}

export function usualRotary({ fields }: ModelConfig): Rotary {
  return readRotary(fields.rope_scaling ?? fields.rope_parameters, fields.rope_theta ?? 10000);
}

export function decoderLogits(ids: Tensor, decoder: Decoder): Tensor {
  const { width, inner, heads, keyHeads, headSize, epsilon, gemma } = decoder;

  function norm(x: Tensor, name: string, groups?: number): Tensor {
    const maker = new LayerMaker('rmsNorm', { name }, {});
    const weight = maker.weight('weight', [groups ? headSize : gemma ? width : OPEN], gemma ? ZEROS : ONES);
    return maker.node('rmsNorm', [x, gemma ? maker.node('affine', [weight], { beta: 1 }) : weight], {
      epsilon,
      groups,
    });
  }

  const project = (x: Tensor, block: string, part: string, units: number): Tensor =>
    layers.dense({ name: `${block}.${part}`, units, useBias: decoder.biased.includes(part) })(x);

  function attend(x: Tensor, name: string, depth: number): Tensor {
    const operands = Object.entries({ q: heads, k: keyHeads, v: keyHeads }).map(([part, count]) => {
      const projected = project(x, name, `${part}_proj`, count * headSize);
      return decoder.normsHeads && part !== 'v' ? norm(projected, `${name}.${part}_norm`, count) : projected;
    });
    const local = decoder.local?.layers[depth] ? decoder.local : undefined;
    const { theta, scaling } = (local ?? decoder).rotary;
    const attended = new LayerMaker('attention', { name }, {}).node('attention', operands, {
      heads,
      keyValueHeads: keyHeads,
      causal: 1,
      dropout: decoder.dropout,
      scale: gemma?.scoreScale,
      rotary: theta,
      rotaryScaling: scaling,
      window: local?.window,
    });
    return project(attended, name, 'o_proj', width);
  }

  function feedForward(x: Tensor, name: string): Tensor {
    const [gate, up] = ['gate_proj', 'up_proj'].map((part) => project(x, name, part, inner));
    const gated = gemma ? ops.mul(layers.activation({ activation: 'geluTanh' })(gate), up) : layers.swiglu()(gate, up);
    return project(gated, name, 'down_proj', width);
  }

  const embedding = layers.embedding({ name: 'model.embed_tokens', inputDim: decoder.words, outputDim: width });
  let x = gemma ? node('affine', [embedding(ids)], { alpha: Math.sqrt(width) }) : embedding(ids);
  for (let depth = 0; depth < decoder.depth; depth++) {
    const name = `model.layers.${depth}`;
    const normed = (y: Tensor, which: string): Tensor => norm(y, `${name}.${which}_layernorm`);
    const attended = attend(normed(x, 'input'), `${name}.self_attn`, depth);
    x = ops.add(x, gemma ? normed(attended, 'post_attention') : attended);
    const fed = feedForward(normed(x, gemma ? 'pre_feedforward' : 'post_attention'), `${name}.mlp`);
    x = ops.add(x, gemma ? normed(fed, 'post_feedforward') : fed);
  }
  return languageHead(embedding, decoder.words, decoder.isTied)(norm(x, 'model.norm'));
}
