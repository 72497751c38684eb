// The page's side of `memoryLimit` and `estimateMemory`, which models and tasks share.

import { ignore } from '../base/async.js';
import { count, type Options } from '../base/options.js';
import type { MemoryInfo } from '../protocol/reports.js';
import type { EstimateRequest } from '../protocol/training.js';
import type { Connection } from './connection.js';
import { DEFAULT_BATCH_SIZE, overDefaults, planRun, type Training } from './fit-options.js';
import type { Job } from './job.js';
import type { Prepared } from './prepared.js';

export const ESTIMATE_RULES = { samples: count };

export type Estimating = Training & Options<typeof ESTIMATE_RULES> & { validation?: unknown };

/** A run whose samples are not in the engine. */
export interface Outline
  extends
    Pick<Prepared, 'graph' | 'hasAccuracy' | 'defaults'>,
    Partial<Pick<EstimateRequest, 'length' | 'trainable' | 'features' | 'mustFit'>> {
  /** Of one sample's values. */
  sampleBytes?: number;
}

export function estimate(job: Job, given: Estimating, outline: Outline): Promise<MemoryInfo> {
  const { hasAccuracy, defaults, sampleBytes, length = 1, ...run } = outline;
  const options = overDefaults(defaults, given);
  const { samples = options.batchSize ?? DEFAULT_BATCH_SIZE, validation } = given;
  const count = samples + (Array.isArray(validation) ? validation.length : 0);
  const request = {
    ...run,
    settings: planRun(options, { count, validation: Boolean(validation), hasAccuracy }).settings,
    limit: options.memoryLimit ?? Infinity,
    count,
    length,
    bytes: sampleBytes && sampleBytes * count,
    validates: Boolean(validation),
    hasCheckpoint: options.checkpoint !== undefined,
  };
  return job.call('estimateMemory', request);
}

/** While `work` runs, the heap does not grow past `limit`. */
export async function withinLimit<T>(
  engine: Connection,
  limit: number | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (limit === undefined) return work();
  await engine.call('limitMemory', [limit]);
  try {
    return await work();
  } finally {
    await engine.call('limitMemory', [Infinity]).catch(ignore);
  }
}
