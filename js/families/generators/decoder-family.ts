import type { ModelConfig } from '../config.js';
import { decoderLogits, type Decoder } from './decoder.js';
import type { GeneratorFamily } from './family.js';
import { decoderInGguf, type DecoderNames } from './gguf/decoder.js';

interface DecoderKind extends DecoderNames {
  title: string;
  read(this: void, config: ModelConfig): Decoder;
}

/** A family whose models are decoders of Llama's build. */
export function decoderFamily({ title, read, ...names }: DecoderKind): GeneratorFamily {
  return {
    title,
    matches: (config) => config.model_type === names.modelType,
    loraTargets: ['q_proj', 'v_proj'],
    contextLength: (config) => read(config).contextLength,
    logits: (ids, config) => decoderLogits(ids, read(config)),
    gguf: decoderInGguf(names, read),
  };
}
