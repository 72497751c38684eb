// GGUF: typed metadata, a list of tensors, and then their bytes, each at a multiple of the alignment.

import type { WeightType } from '../../base/shape.js';

export const MAGIC = 'GGUF';
export const VERSION = 3;
export const USUAL_ALIGNMENT = 32;

export const VALUE_TYPES = {
  uint8: 0,
  int8: 1,
  uint16: 2,
  int16: 3,
  uint32: 4,
  int32: 5,
  float32: 6,
  bool: 7,
  string: 8,
  array: 9,
  uint64: 10,
  int64: 11,
  float64: 12,
};

export const TENSOR_TYPES: Record<WeightType, number> = {
  float32: 0,
  float16: 1,
  q4_0: 2,
  q4_1: 3,
  q5_0: 6,
  q5_1: 7,
  q8_0: 8,
  q4_k: 12,
  q5_k: 13,
  q6_k: 14,
  bfloat16: 30,
};

export interface TensorInfo {
  name: string;
  dtype: WeightType;
  /** Outermost first, as PyTorch has it. The file lists them the other way round. */
  shape: number[];
}

export const roundUp = (offset: number, alignment: number): number => Math.ceil(offset / alignment) * alignment;
