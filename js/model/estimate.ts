// The page's side of `estimateMemory`, which models and tasks share.

import { count, type Options } from '../base/options.js';
import type { MemoryInfo } from '../protocol/reports.js';
import type { EstimateRequest } from '../protocol/training.js';
import { DEFAULT_BATCH_SIZE, overDefaults, planRun, type Training } from './fit-options.js';
import type { Prepared } from './fit.js';
import type { Job } from './job.js';
import type { Session } from './session.js';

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

export function estimate(session: Session, job: Job, given: Estimating, outline: Outline): Promise<MemoryInfo> {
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
  return session.engine.call('estimateMemory', [request], { signal: job.signal });
}
