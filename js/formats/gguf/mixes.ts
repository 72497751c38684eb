// The type that llama.cpp gives each tensor of a file, for a name such as Q4_K_M.

import type { WeightType } from '../../base/shape.js';
import { suitsRows } from '../weight-types.js';

export const QUANTIZATIONS = ['q8_0', 'q4_0', 'q4_k_m'] as const;
export type Quantization = (typeof QUANTIZATIONS)[number];
export type Mix = Quantization | 'f16' | 'f32';

/** Each is tried where rows are not whole blocks of the one before. */
const Q8 = ['q8_0', 'float16'] as const;
const Q6 = ['q6_k', ...Q8] as const;
const USUAL: Record<Mix, readonly WeightType[]> = {
  f32: ['float32'],
  f16: ['float16'],
  q8_0: Q8,
  q4_0: ['q4_0', 'float16'],
  q4_k_m: ['q4_k', 'q5_0', 'float16'],
};

/** The first and last eighth of the layers, and every third of the rest. */
function deservesMore(layer: number, depth: number): boolean {
  const eighth = Math.floor(depth / 8);
  return layer < eighth || layer >= Math.floor((7 * depth) / 8) || (layer - eighth) % 3 === 2;
}

const layerOf = (name: string): number => Number(/^blk\.(\d+)\./.exec(name)?.[1] ?? -1);

/** Norms, biases and positions are small, and stay as they are. */
export const isMatrix = (name: string, shape: number[]): boolean =>
  shape.length === 2 && name !== 'position_embd.weight';

/** `names` are GGUF's, of all the tensors. */
export function mixer(mix: Mix, names: string[]): (name: string, shape: number[]) => WeightType {
  const depth = 1 + Math.max(...names.map(layerOf));
  const output = names.includes('output.weight') ? 'output.weight' : 'token_embd.weight';
  function candidates(name: string): readonly WeightType[] {
    if (name === output && mix.startsWith('q4')) return Q6;
    if (mix !== 'q4_k_m') return USUAL[mix];
    if (name.includes('.attn_qkv.')) return ['q5_k', 'q5_1', 'float16'];
    return /\.(attn_v|ffn_down)\./.test(name) && deservesMore(layerOf(name), depth) ? Q6 : USUAL[mix];
  }
  return (name, shape) =>
    (isMatrix(name, shape) && candidates(name).find((type) => suitsRows(type, shape))) || 'float32';
}

/** `general.file_type`, by the types that mark one. Ollama shows it. */
export function fileTypeOf(types: WeightType[]): number {
  const marks = { q4_k: 15, q4_0: 2, q4_1: 3, q5_k: 17, q5_0: 8, q5_1: 9, q6_k: 18, q8_0: 7, bfloat16: 32, float16: 1 };
  return Object.entries(marks).find(([type]) => types.includes(type as WeightType))?.[1] ?? 0;
}
