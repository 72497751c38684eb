// How weights are updated, as callers and model files say it.

export type OptimizerType = 'sgd' | 'adam' | 'adamw';

/** Formulas and defaults are PyTorch's. */
export interface OptimizerOptions {
  /** `'adam'` by default. */
  type?: OptimizerType;
  learningRate?: number;
  weightDecay?: number;
  /** For `sgd`. */
  momentum?: number;
  nesterov?: boolean;
  /** For `adam` and `adamw`. */
  beta1?: number;
  beta2?: number;
  epsilon?: number;
  /** Adds `epsilon` before the bias correction, as TensorFlow does, and not after. */
  epsilonHat?: boolean;
}

export type ScheduleType =
  'constant' | 'warmup' | 'cosine' | 'linear' | 'step' | 'exponential' | 'cosineRestarts' | 'piecewise';

export interface ScheduleOptions {
  type: ScheduleType;
  /** Any schedule may first rise in a line, for this many steps or for this share of the run. */
  warmupSteps?: number;
  warmupRatio?: number;
  /** For `linear` and the cosines: the share of the learning rate that is left at the end. 0 by default. */
  finalRatio?: number;
  /** For `step` and `exponential`: the rate falls by `gamma` in `stepSize` updates, by default an epoch's. */
  gamma?: number;
  /** Also the period of `cosineRestarts`. */
  stepSize?: number;
  /** For `piecewise`: pairs of a count of updates and the share of the learning rate there, joined by lines. */
  points?: readonly (readonly [number, number])[];
}
