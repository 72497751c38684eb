import { describe, WasmTrainError } from '../../base/errors.js';
import type { GeneratorFamily } from './family.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';

const FAMILIES = [gpt2, llama];

export function familyOf(config: Record<string, unknown>, source: string): GeneratorFamily {
  const family = FAMILIES.find(({ type }) => type === config.model_type);
  if (family) return family;
  const known = FAMILIES.map(({ title }) => title).join('; ');
  const message = `"${source}" has the architecture ${describe(config.model_type)}, which TextGenerator cannot run. Choose one of these: ${known}.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}
