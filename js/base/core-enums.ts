// Each list is in the order of its C enum.

import type { ErrorCode } from './errors.js';

export const CODES: readonly (ErrorCode | undefined)[] = [
  undefined,
  'INVALID_ARGUMENT',
  'UNSUPPORTED',
  'BAD_FILE',
  'OUT_OF_MEMORY',
  'NON_FINITE',
  'STORAGE',
  'ALREADY_EXISTS',
  'NOT_FOUND',
  'NETWORK',
];

export const OUTCOMES = [
  'done',
  'paused',
  'cancelled',
  'failed',
  'step',
  'epoch',
  'writeDue',
  'needsSamples',
  'needsPeer',
  'stopped',
] as const;

export const ADMISSIONS = ['taken', 'ignored', 'noRoom', 'refused'] as const;

export const DTYPES = ['float32', 'int32', 'uint8', 'bfloat16', 'float16'] as const;

export const FILLS = ['constant', 'uniform', 'uniformFanIn', 'normal'] as const;

export const PASSES = ['forward', 'backward', 'gradientSum', 'recompute'] as const;

export const OPTIMIZERS = ['sgd', 'adam', 'adamw'] as const;

export const SCHEDULES = [
  'constant',
  'cosine',
  'linear',
  'step',
  'exponential',
  'cosineRestarts',
  'piecewise',
] as const;

export const WATCHED = ['nothing', 'loss', 'accuracy'] as const;

export type Outcome = (typeof OUTCOMES)[number];

export type Dtype = (typeof DTYPES)[number];

export const DTYPE_BYTES: Record<Dtype, number> = { float32: 4, int32: 4, uint8: 1, bfloat16: 2, float16: 2 };

export const MAX_RANK = 6;
