// The layers of a transformer, on samples of [length, width].

import { invalid } from '../../base/errors.js';
import { arrayOf, boolean, count, fraction, integerFrom, positive, readOptions } from '../../base/options.js';
import type { Options } from '../../base/options.js';
import { OPEN } from '../../base/shape.js';
import { FAN_IN, initializer, STANDARD_NORMAL, type InitializerOption } from '../settings.js';
import type { Attributes } from '../spec.js';
import { tensor, type Tensor } from '../tensor.js';
import { LayerMaker, type Layer, type LayerOptions, type MergeLayer, type WeightedLayerOptions } from './layer.js';
import { embeddingTable } from './tables.js';

export interface AttentionOptions extends LayerOptions {
  numHeads: number;
  /** For grouped-query attention: fewer heads of keys and values, each shared by a run of query heads. */
  numKeyValueHeads?: number;
  /** Each token sees only itself and those before it. */
  causal?: boolean;
  /** On the attention's probabilities. */
  dropout?: number;
  /** On the scores: by default 1 over the root of a head's size. */
  scale?: number;
  /** Turns queries and keys by their positions, as Llama does. 10000 is usual. */
  rotaryTheta?: number;
  /** Slows that turning: `[factor]`, or Llama 3's `[factor, lowFrequency, highFrequency, originalLength]`. */
  rotaryScaling?: readonly number[];
}

export interface MultiHeadAttentionOptions extends AttentionOptions, WeightedLayerOptions {
  /** The size of one head. */
  keyDim: number;
  /** `numHeads * keyDim` by default. */
  outputDim?: number;
  useBias?: boolean;
  kernelInitializer?: InitializerOption;
  biasInitializer?: InitializerOption;
}

export interface PositionEmbeddingOptions extends WeightedLayerOptions {
  /** The number of positions. */
  maxLength: number;
  /** The row of the first token: 0 by default. */
  offset?: number;
  embeddingsInitializer?: InitializerOption;
}

/** A mask is [length], with 1 for a token and 0 for padding. */
export type AttentionLayer = (query: Tensor, key: Tensor, value: Tensor, mask?: Tensor) => Tensor;

/** Keys and values come from `context`, which is `x` itself by default. `mask` is 0 where the context is padding. */
export type MultiHeadAttentionLayer = (x: Tensor, options?: { context?: Tensor; mask?: Tensor }) => Tensor;

const ATTENTION_RULES = {
  numHeads: count,
  numKeyValueHeads: count,
  causal: boolean,
  dropout: fraction,
  scale: positive,
  rotaryTheta: positive,
  rotaryScaling: arrayOf(positive),
};

function attentionAttributes(heads: number, options: Options<typeof ATTENTION_RULES>): Partial<Attributes> {
  const { numKeyValueHeads: keyValueHeads, causal, dropout, scale, rotaryTheta: rotary, rotaryScaling } = options;
  return { heads, keyValueHeads, causal: causal ? 1 : undefined, dropout, scale, rotary, rotaryScaling };
}

/** Scaled dot-product attention without weights, on queries, keys and values of [length, heads * size]. */
export function attention(options: AttentionOptions): AttentionLayer {
  const maker = new LayerMaker('attention', options, ATTENTION_RULES);
  const attributes = attentionAttributes(maker.required('numHeads'), maker.options);
  return (query, key, value, mask) => {
    const given = Object.entries(mask === undefined ? { query, key, value } : { query, key, value, mask });
    const inputs = given.map(([name, each]) => tensor(each, `The ${name} of an attention layer`));
    return maker.node('attention', inputs, attributes);
  };
}

/** Attention with its four dense layers: `<name>.q_proj`, `.k_proj`, `.v_proj` and `.out_proj`. */
export function multiHeadAttention(options: MultiHeadAttentionOptions): MultiHeadAttentionLayer {
  const maker = new LayerMaker('multiHeadAttention', options, {
    ...ATTENTION_RULES,
    keyDim: count,
    outputDim: count,
    useBias: boolean,
    kernelInitializer: initializer,
    biasInitializer: initializer,
  });
  const heads = maker.required('numHeads');
  const size = maker.required('keyDim');
  const { numKeyValueHeads = heads, outputDim = heads * size, useBias = true } = maker.options;
  const { kernelInitializer = FAN_IN, biasInitializer = FAN_IN } = maker.options;
  const projection = (name: string, units: number): Layer => {
    const weights = [maker.weight(`${name}.weight`, [units, OPEN], kernelInitializer)];
    if (useBias) weights.push(maker.weight(`${name}.bias`, [units], biasInitializer));
    return maker.op('dense', {}, weights);
  };
  const query = projection('q_proj', heads * size);
  const key = projection('k_proj', numKeyValueHeads * size);
  const value = projection('v_proj', numKeyValueHeads * size);
  const output = projection('out_proj', outputDim);

  return (x, given) => {
    const { context = x, mask } = readOptions(given, { context: tensor, mask: tensor }, 'a multiHeadAttention layer');
    const inputs = [query(x), key(context), value(context), ...(mask ? [mask] : [])];
    return output(maker.node('attention', inputs, attentionAttributes(heads, maker.options)));
  };
}

/** Adds a learned row for each position to its argument. */
export function positionEmbedding(options: PositionEmbeddingOptions): Layer {
  const rules = { maxLength: count, offset: integerFrom(0), embeddingsInitializer: initializer };
  const maker = new LayerMaker('positionEmbedding', options, rules);
  const { offset, embeddingsInitializer = STANDARD_NORMAL } = maker.options;
  const table = maker.weight('weight', [maker.required('maxLength'), OPEN], embeddingsInitializer);
  return maker.op('positionEmbedding', { offset }, [table]);
}

/** `silu(gate) * up`, as in `layer(gate, up)`. */
export function swiglu(options?: LayerOptions): MergeLayer {
  const maker = new LayerMaker('swiglu', options, {});
  return maker.merge((inputs) => {
    if (inputs.length > 2) throw invalid('A swiglu layer takes two tensors, as in layer(gate, up).');
    return maker.node('swiglu', inputs);
  });
}

/** A logit for each id of an embedding layer, whose table is this layer's weight. */
export function tiedDense(options: LayerOptions & { embedding: Layer }): Layer {
  const maker = new LayerMaker('tiedDense', options, { embedding: embeddingTable });
  return maker.op('dense', {}, [maker.required('embedding')]);
}
