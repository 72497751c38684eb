// Made-up rows that lie where a task's earlier examples did.

import { meanOf, sum, varianceOf } from './summary.js';

/** Unseen examples lie farther from their label's mean than those that it was taken from. */
const WIDENING = 1.25;

// These did best on banking77 and the flowers.
const STAND_IN_WIDENING = 1.5;
/** How far a stand-in raises its label's output. */
const STAND_IN_MARGIN = 5;
/** How much of the new examples' mean the earlier ones are taken to share. */
const STAND_IN_LIKENESS = 0.65;

/** The same numbers on every run: a Lehmer generator, with the constants of C++'s `minstd_rand`. */
export class Random {
  #state = 20_240_229;

  /** Between 0 and 1, and never either. */
  uniform(): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }

  /** Normal enough, from sums alone, which round alike in every engine. */
  normal(): number {
    return 2 * (this.uniform() + this.uniform() + this.uniform()) - 3;
  }
}

export interface Moments {
  mean: Float32Array;
  variance: Float32Array;
}

/** Makes up one row of the unit at `place`, whose moments may be unknown. `noise` has a variance of 1. */
export type Draw = (place: number, moments: Moments | undefined, noise: Float32Array, random: Random) => Float32Array;

/**
 * Real rows are skewed and correlated, and a model could tell them from normal draws by that alone. So the noise is
 * mostly how one of the new rows, which are `seen` by group, differs from its own group's mean.
 */
export function noiseLike(seen: Float32Array[][], width: number, random: Random): () => Float32Array {
  const residuals = seen.flatMap((rows) => {
    if (rows.length < 2) return [];
    const mean = meanOf(rows);
    const variance = varianceOf(rows, mean);
    return rows.map((row) => row.map((value, at) => (value - mean[at]) / Math.sqrt(variance[at])));
  });
  // A few residuals would give the same few rows over and over.
  const share = (0.9 * residuals.length) / (residuals.length + 16);
  return () => {
    const residual = residuals[Math.floor(random.uniform() * residuals.length)];
    return Float32Array.from({ length: width }, (_, at) =>
      Number.isFinite(residual?.[at])
        ? Math.sqrt(share) * residual[at] + Math.sqrt(1 - share) * random.normal()
        : random.normal(),
    );
  };
}

/** `count` places, each as often as its share of `weights`, and mixed so that any stretch has about those shares. */
export function spreadPlaces(weights: number[], count: number, random: Random): number[] {
  const total = sum(weights);
  const spots = weights.flatMap((weight, place) => {
    const length = Math.ceil((count * weight) / total);
    return Array.from({ length }, (_, index) => ({ place, at: (index + random.uniform()) / length }));
  });
  return spots.sort((a, b) => a.at - b.at).map(({ place }) => place);
}

const dot = (a: Float32Array, b: Float32Array): number => a.reduce((total, value, at) => total + value * b[at], 0);

const average = (row: Float32Array): number => sum([...row]) / row.length;

/** Draws features. `headRows` and `seen`, the new examples' features by group, serve the labels that have no moments. */
export function featureDraw(headRows: Float32Array[], seen: Float32Array[][]): Draw {
  let standIn: Draw | undefined;
  return (place, moments, noise, random) => {
    if (!moments) return (standIn ??= standInDraw(headRows, seen))(place, moments, noise, random);
    return moments.mean.map((mean, at) => mean + WIDENING * Math.sqrt(moments.variance[at]) * noise[at]);
  };
}

/**
 * A label's row of the head says in which direction its examples lay from the others. The new examples say what all
 * features have in common, and how much they vary. Both are rough, so the draws range widely about them.
 */
function standInDraw(headRows: Float32Array[], seen: Float32Array[][]): Draw {
  const all = seen.flat();
  const common = all.length > 0 ? meanOf(all) : headRows[0].map(() => 0);
  const level = average(common);
  const varied = seen.filter((rows) => rows.length > 1).map((rows) => varianceOf(rows, meanOf(rows)));
  // Where nothing shows it, examples are taken to differ by a third of their size.
  const usualVariance = dot(common, common) / common.length / 9;
  const deviations = (varied.length > 0 ? meanOf(varied) : common.map(() => usualVariance)).map(Math.sqrt);
  const least = average(deviations) / 3;
  const middle = meanOf(headRows);

  return (place, _, noise, random) => {
    const row = headRows[place].map((weight, at) => (headRows.length > 1 ? weight - middle[at] : weight));
    const direction = row.map((weight, at) => weight * (deviations[at] + least));
    const reach = (STAND_IN_MARGIN * (0.5 + random.uniform())) / (dot(direction, row) || 1);
    const scale = 0.7 + 0.8 * random.uniform();
    return direction.map((value, at) => {
      const shared = level + STAND_IN_LIKENESS * (common[at] - level);
      return scale * shared + reach * value + STAND_IN_WIDENING * deviations[at] * noise[at];
    });
  };
}
