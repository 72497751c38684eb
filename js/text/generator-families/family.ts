import { describe, WasmTrainError } from '../../base/errors.js';
import { integerFrom } from '../../base/options.js';
import type { Tensor } from '../../graph/tensor.js';
import type { Layer } from '../../layers/layer.js';
import { dropout } from '../../layers/plain.js';
import { tiedDense } from '../../layers/transformer.js';
import { dense } from '../../layers/weighted.js';
import type { Targets } from '../../tasks/lora.js';

export type Config = Record<string, unknown>;

/** A kind of pretrained language model. Its layers have the names of Transformers' modules. */
export interface GeneratorFamily {
  /** `model_type` in config.json. */
  type: string;
  /** For the error that lists what can be loaded. */
  title: string;
  /** The layers that LoRA adapts by default. */
  loraTargets: Targets;
  /** How many tokens the model can see at once. */
  contextLength(config: Config): number;
  /** From ids of open length to the logits of each next token. */
  logits(ids: Tensor, config: Config): Tensor;
}

export const layerCount = integerFrom(1, 1024);

export function unsupported(key: string, value: unknown): WasmTrainError {
  const message = `config.json sets "${key}" to ${describe(value)}, which is not supported. Choose another model.`;
  return new WasmTrainError('UNSUPPORTED', message);
}

export function dropoutOf(rate: number): Layer {
  return rate > 0 ? dropout({ rate }) : (x) => x;
}

export function languageHead(embedding: Layer, words: number, isTied: boolean): Layer {
  const name = 'lm_head';
  return isTied ? tiedDense({ name, embedding }) : dense({ name, units: words, useBias: false });
}
