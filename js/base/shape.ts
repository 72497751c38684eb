import { wt_dtype, WT_DTYPE_SIZES, WT_UNKNOWN, type Dtype } from '#core';

/** A dimension that is left open: the length of a sequence, or a size of a weight that follows from its input. */
export const OPEN = WT_UNKNOWN;

/** Numbers with their shape, in row-major order. */
export interface TensorData {
  data: Float32Array;
  shape: number[];
}

export function volume(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

/** Only a frozen weight may be other than float32. */
export type WeightType = Exclude<Dtype, 'int32' | 'uint8'>;

/** For a quantized type it is a fraction, and exact for whole blocks. */
export function bytesPerValue(dtype: Dtype): number {
  return WT_DTYPE_SIZES[wt_dtype.indexOf(dtype)];
}

export function withLength(shape: number[], length: number): number[] {
  return shape.map((size) => (size === OPEN ? length : size));
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}

export function showShape(shape: readonly number[]): string {
  return `[${shape.map((size) => (size === OPEN ? 'any' : size)).join(', ')}]`;
}

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array;
export type NestedArray = readonly (number | TypedArray | NestedArray)[];

export type Weights = Record<string, { data: TypedArray | readonly number[]; shape: readonly number[] }>;
