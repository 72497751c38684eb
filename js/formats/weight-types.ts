// What files need to know of the types that a weight may have.

import { WT_BLOCK_LENGTHS, wt_dtype } from '#core';
import { oneOf, record, type Rule } from '../base/options.js';
import { bytesPerValue, type WeightType } from '../base/shape.js';

/** The bytes of a block at which a float of 16 bits starts, or the upper half of a float32. */
const FLOATS_AT: Record<WeightType, number[]> = {
  float32: [2],
  bfloat16: [0],
  float16: [0],
  q8_0: [0],
  q4_0: [0],
  q4_1: [0, 2],
  q5_0: [0],
  q5_1: [0, 2],
  q4_k: [0, 2],
  q5_k: [0, 2],
  q6_k: [208],
};

export const blockLength = (dtype: WeightType): number => WT_BLOCK_LENGTHS[wt_dtype.indexOf(dtype)];

/** Blocks run along a row. */
export const suitsRows = (dtype: WeightType, shape: number[]): boolean =>
  (shape.at(-1) ?? 1) % blockLength(dtype) === 0;

/** The bits of an exponent are all set in NaN and infinity alone. */
export function isAllFinite({ buffer, byteOffset, length }: Uint8Array, dtype: WeightType): boolean {
  const halves = new Uint16Array(buffer, byteOffset, length / 2);
  const stride = (blockLength(dtype) * bytesPerValue(dtype)) / 2;
  const exponent = dtype === 'float32' || dtype === 'bfloat16' ? 0x7f80 : 0x7c00;
  for (const first of FLOATS_AT[dtype]) {
    for (let at = first / 2; at < halves.length; at += stride) if ((halves[at] & exponent) === exponent) return false;
  }
  return true;
}

/** Types by the names of weights. */
export const weightTypes: Rule<Record<string, WeightType>> = (value, name) => {
  const weightType = oneOf(...(Object.keys(FLOATS_AT) as WeightType[]));
  const entries = Object.entries(record(value, name));
  return Object.fromEntries(entries.map(([weight, type]) => [weight, weightType(type, `The type of "${weight}"`)]));
};
