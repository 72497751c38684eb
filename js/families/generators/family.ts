import { Graph } from '../../graph/graph.js';
import type { Layer } from '../../graph/layers/layer.js';
import { tiedDense } from '../../graph/layers/transformer.js';
import { dense } from '../../graph/layers/weighted.js';
import { input, type Tensor } from '../../graph/tensor.js';
import type { ModelConfig } from '../config.js';
import type { Family } from '../family.js';
import type { GgufTraits } from './gguf/traits.js';

/** A kind of pretrained language model. Its layers have the names of Transformers' modules. */
export interface GeneratorFamily extends Family {
  /** How many tokens the model can see at once. */
  contextLength(config: ModelConfig): number;
  /** From ids of open length to the logits of each next token. */
  logits(ids: Tensor, config: ModelConfig): Tensor;
  gguf: GgufTraits;
}

export function graphOf(family: GeneratorFamily, config: ModelConfig): Graph {
  const ids = input({ name: 'input_ids', shape: [null] });
  return new Graph([ids], [{ name: 'logits', tensor: family.logits(ids, config) }]);
}

export function languageHead(embedding: Layer, words: number, isTied: boolean): Layer {
  const name = 'lm_head';
  return isTied ? tiedDense({ name, embedding }) : dense({ name, units: words, useBias: false });
}
