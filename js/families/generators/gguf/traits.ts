// How a family's models stand in GGUF files.

import { WasmTrainError } from '../../../base/errors.js';
import type { Arrangement } from '../../../formats/gguf/arrangement.js';
import type { GgufTensor } from '../../../formats/gguf/reader.js';
import type { Metadata } from '../../../formats/gguf/writer.js';
import type { ModelConfig } from '../../config.js';
import type { Config } from '../../family.js';

/** A file, as a family reads its settings. */
export interface GgufModel {
  /** The metadata under the architecture's name, without that. */
  settings: ModelConfig;
  tensors: ReadonlyMap<string, GgufTensor>;
  /** The values of `ROTARY_FACTORS`, if the file has it. */
  rotaryFactors?: Float32Array;
}

/** The one tensor that is a setting, and no weight: what Llama 3 divides each rotary frequency by. */
export const ROTARY_FACTORS = 'rope_freqs.weight';

export interface GgufTraits {
  /** `general.architecture` */
  architecture: string;
  /** Gives GGUF's name and arrangement for a weight, by the name that the model has for it. */
  tensors(config: ModelConfig): (weight: string) => Arrangement & { name: string };
  /** Throws if llama.cpp would run the model otherwise than it is meant. */
  write(config: ModelConfig): { settings: Metadata; rotaryFactors?: Float32Array };
  /** The config.json that Transformers would have. */
  read(file: GgufModel): Config;
}

/** `layers` gives GGUF's names by Transformers', those in a block without the block's own. */
export function tensorName(weight: string, layers: Record<string, string>): string {
  const [, block, layer, suffix] = /^(?:.*\.(\d+)\.)?(.+)(\.\w+)$/.exec(weight) ?? [];
  return `${block ? `blk.${block}.` : ''}${layers[layer]}${suffix}`;
}

export function notInGguf(what: string): WasmTrainError {
  return new WasmTrainError('UNSUPPORTED', `GGUF has no way to say that the model has ${what}. Use exportPretrained.`);
}

/** The shortest decimal that is this float32, so that 1e-5 comes back as 1e-5. */
export function tidy(value: unknown): unknown {
  if (typeof value !== 'number') return value;
  const short = Number(value.toPrecision(7));
  return Math.fround(short) === value ? short : value;
}

export function wordsAndTying({ tensors }: GgufModel): Config {
  return { vocab_size: tensors.get('token_embd.weight')?.shape[0], tie_word_embeddings: !tensors.has('output.weight') };
}
