// What a task keeps of the examples that it has learned from: counts and moments, and never an example.

import { invalid } from '../../base/errors.js';

/** The examples of one unit of the head. */
export interface Group {
  count: number;
  mean?: Float32Array;
}

export interface Summary {
  /** By the unit's place. */
  groups: Group[];
  /** Of each number about its group's mean, over all the groups that have one. */
  variance?: Float32Array;
}

/** The name that a summary has among the files of a saved task. */
export const SUMMARY_FILE = 'summary.bin';

/** The moments of fewer different examples would give them away. */
const FEWEST_TO_KEEP = 3;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** `weights` are equal by default. */
export function meanOf(rows: Float32Array[], weights = rows.map(() => 1)): Float32Array {
  const total = sum(weights);
  const mean = new Float64Array(rows[0].length);
  rows.forEach((row, index) => {
    for (let at = 0; at < row.length; at++) mean[at] += (row[at] * weights[index]) / total;
  });
  return new Float32Array(mean);
}

export function varianceOf(rows: Float32Array[], mean: Float32Array, weights = rows.map(() => 1)): Float32Array {
  const scale = rows.length / Math.max(1, rows.length - 1) / sum(weights);
  const variance = new Float64Array(mean.length);
  rows.forEach((row, index) => {
    for (let at = 0; at < row.length; at++) variance[at] += (row[at] - mean[at]) ** 2 * weights[index] * scale;
  });
  return new Float32Array(variance);
}

function hidesEach(rows: Float32Array[]): boolean {
  const different: Float32Array[] = [];
  return rows.some((row) => {
    const isNew = different.every((other) => other.some((value, at) => value !== row[at]));
    return isNew && different.push(row) === FEWEST_TO_KEEP;
  });
}

/** The weighted mean of the parts that are there. */
function blend(parts: (Float32Array | undefined)[], weights: number[]): Float32Array | undefined {
  const present = [...parts.keys()].filter((index) => parts[index] && weights[index] > 0);
  if (present.length === 0) return undefined;
  return meanOf(
    present.map((index) => parts[index] as Float32Array),
    present.map((index) => weights[index]),
  );
}

/** `rows` has some or all of each group's examples. */
export function summarize(counts: number[], rows: Float32Array[][]): Summary {
  const groups = counts.map((count, place) => ({
    count,
    mean: hidesEach(rows[place]) ? meanOf(rows[place]) : undefined,
  }));
  const variances = groups.map(({ mean }, place) => mean && varianceOf(rows[place], mean));
  return { groups, variance: blend(variances, counts) };
}

/** `later` has every group of `earlier`. */
export function merge(earlier: Summary, later: Summary): Summary {
  const groups = later.groups.map((added, place) => {
    const { count, mean }: Group = earlier.groups[place] ?? { count: 0 };
    return { count: count + added.count, mean: blend([mean, added.mean], [count, added.count]) };
  });
  const measured = [earlier, later].map((part) => sum(part.groups.map(({ count, mean }) => (mean ? count : 0))));
  return { groups, variance: blend([earlier.variance, later.variance], measured) };
}

/** For rows that have grown. */
export function widenSummary({ groups, variance }: Summary, widen: (row: Float32Array) => Float32Array): Summary {
  return {
    groups: groups.map(({ count, mean }) => ({ count, mean: mean && widen(mean) })),
    variance: variance && widen(variance),
  };
}

/** docs/formats.md describes the bytes. */
export function encodeSummary({ groups, variance }: Summary): Uint8Array<ArrayBuffer> {
  const measured = groups.flatMap(({ count, mean }) => [count, Number(mean !== undefined), ...(mean ?? [])]);
  return new Uint8Array(Float32Array.from([variance?.length ?? 0, ...(variance ?? []), ...measured]).buffer);
}

/** `width` is that of the task's rows, and `units` that of its head. */
export function decodeSummary(bytes: Uint8Array, width: number, units: number): Summary {
  const damaged = invalid(`its ${SUMMARY_FILE} does not fit its model.`);
  if (bytes.length % Float32Array.BYTES_PER_ELEMENT !== 0) throw damaged;
  const values = new Float32Array(bytes.slice().buffer);
  let next = 0;
  function take(length: number): Float32Array {
    if (next + length > values.length) throw damaged;
    return values.slice(next, (next += length));
  }

  const [size] = take(1);
  if (!values.every(Number.isFinite) || (size !== 0 && size !== width)) throw damaged;
  const variance = size > 0 ? take(width) : undefined;
  const groups: Group[] = [];
  while (next < values.length) {
    const [count, hasMean] = take(2);
    if (count < 0 || groups.length === units || (hasMean && !variance)) throw damaged;
    groups.push({ count, mean: hasMean ? take(width) : undefined });
  }
  if (variance?.some((value) => value < 0)) throw damaged;
  return { groups, variance };
}
