// Rotary positions in GGUF, which spells Llama 3's scaling out as a factor for each pair.

import { WasmTrainError } from '../../../base/errors.js';
import type { Metadata } from '../../../formats/gguf/writer.js';
import { rotarySlowing } from '../../../graph/rotary.js';
import type { Config } from '../../family.js';
import type { Rotary } from '../rotary.js';
import { ROTARY_FACTORS, tidy, type GgufModel } from './traits.js';

/** Every Llama 3 blends between these numbers of turns. */
const LOW_TURNS = 1;
const HIGH_TURNS = 4;

export function writeRotary({ theta, scaling }: Rotary, headSize: number) {
  const isLinear = scaling?.length === 1;
  const settings: Metadata = {
    'rope.dimension_count': headSize,
    'rope.freq_base': { float: theta },
    ...(isLinear && { 'rope.scaling.type': 'linear', 'rope.scaling.factor': { float: scaling[0] } }),
  };
  const slowing = scaling && !isLinear ? rotarySlowing(theta, scaling, headSize / 2) : undefined;
  return { settings, rotaryFactors: slowing && Float32Array.from(slowing, (share) => 1 / share) };
}

function llama3Scaling(factors: Float32Array, theta: number, pairs: number): Config {
  const factor = tidy(factors[factors.length - 1]) as number;
  const gives = (context: number): boolean =>
    rotarySlowing(theta, [factor, LOW_TURNS, HIGH_TURNS, context], pairs).every(
      (share, pair) => Math.abs(share * factors[pair] - 1) < 1e-4,
    );
  const context = factors.length === pairs && Array.from({ length: 20 }, (_, power) => 2 ** power).find(gives);
  if (!context)
    throw new WasmTrainError('UNSUPPORTED', `The model's ${ROTARY_FACTORS} is not Llama 3's rotary scaling.`);
  const band = { low_freq_factor: LOW_TURNS, high_freq_factor: HIGH_TURNS, original_max_position_embeddings: context };
  return { rope_type: 'llama3', factor, ...band };
}

export function readGgufRotary({ settings, rotaryFactors }: GgufModel, headSize: number): Config {
  settings.expect('rope.dimension_count', headSize);
  const theta = tidy(settings.epsilon('rope.freq_base', 10000)) as number;
  if (rotaryFactors) return { rope_theta: theta, rope_scaling: llama3Scaling(rotaryFactors, theta, headSize / 2) };
  const {
    'rope.scaling.type': type = 'linear',
    'rope.scaling.factor': given,
    'rope.scale_linear': older,
  } = settings.fields;
  const factor = tidy(given ?? older);
  return { rope_theta: theta, rope_scaling: type !== 'none' && factor ? { rope_type: type, factor } : undefined };
}
