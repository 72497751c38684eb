import { describe, WasmTrainError } from '../../base/errors.js';
import { bert } from './bert.js';
import { distilBert } from './distilbert.js';
import type { EncoderFamily } from './family.js';

const FAMILIES = [bert, distilBert];

export function encoderOf({ model_type: type }: Record<string, unknown>, source: string): EncoderFamily {
  const family = FAMILIES.find((each) => each.type === type);
  if (family) return family;
  const known = FAMILIES.map(({ title }) => title).join('; ');
  const message = `"${source}" has the architecture ${describe(type)}. For a TextClassifier, choose one of these: ${known}.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}
