// The options and reports of training, which models and tasks share.

import type { WasmTrainError } from '../base/errors.js';
import type { StoreOption } from '../checkpoint/place.js';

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

export interface EarlyStoppingOptions {
  /** `valLoss` by default, or `loss` without validation. */
  monitor?: 'loss' | 'accuracy' | 'valLoss' | 'valAccuracy';
  /** The run ends after this many epochs in a row without improvement. 3 by default. */
  patience?: number;
  minDelta?: number;
  /** Whether to end with the weights of the best epoch. True by default. */
  restoreBestWeights?: boolean;
}

export interface CheckpointOptions {
  name: string;
  everySteps?: number;
  /** By default 30, or 25 times as long as the last save took if that is longer. */
  everySeconds?: number;
  /** How many checkpoints to keep. 2 by default, so that a damaged one has one to fall back to. */
  keep?: number;
  /** `'auto'` carries on a matching run, and `false` starts again. */
  resume?: 'auto' | boolean;
  store?: StoreOption;
  /** How long an application's save or restore callback may take. 10 by default. */
  callbackSeconds?: number;
}

/** Workers that the library starts. */
export interface LocalReplicas {
  size: number;
  /** How long one replica waits for another before the run fails. 30 by default. */
  timeoutSeconds?: number;
}

/** This model's place in a group whose members each call `fit`, with the same data and options. */
export interface RemoteReplicas extends LocalReplicas {
  /** `'broadcastChannel'`, `'messagePort'`, or one that a registered server factory accepts. */
  protocol: string;
  /** From 0. Replica 0 gives the others its weights, and keeps the checkpoint. */
  rank: number;
  /** Whatever the transport takes, such as `channel` or `ports`. */
  [setting: string]: unknown;
}

export interface StepReport {
  /** Updates since the start of the run, from 1. */
  step: number;
  totalSteps: number;
  /** From 1. */
  epoch: number;
  loss: number;
  learningRate: number;
  samplesPerSecond: number;
  secondsLeft: number;
}

export interface EpochReport {
  epoch: number;
  loss: number;
  accuracy?: number;
  valLoss?: number;
  valAccuracy?: number;
}

export interface Progress {
  /** Such as `'download'`, which counts bytes, or `'features'`, which counts samples. */
  phase: string;
  done: number;
  total: number;
}

export interface Metrics {
  loss: number;
  /** Only where the loss is a cross-entropy. */
  accuracy?: number;
}

export interface TrainingOptions {
  optimizer?: OptimizerType | OptimizerOptions;
  /** 1 by default, or as many as `maxSteps` needs. */
  epochs?: number;
  maxSteps?: number;
  /** 32 by default. */
  batchSize?: number;
  /** How many batches make one update. */
  accumulate?: number;
  shuffle?: boolean;
  schedule?: ScheduleType | ScheduleOptions;
  /** The largest L2 norm of all the gradients together. */
  clipNorm?: number;
  earlyStopping?: boolean | EarlyStoppingOptions;
  /** In bytes, for the whole heap. To stay under it, activations are recomputed and batches run in pieces. */
  memoryLimit?: number;
  checkpoint?: CheckpointOptions;
  /** Shares each batch among this many workers, or among tabs or processes. */
  replicas?: number | LocalReplicas | RemoteReplicas;
  signal?: AbortSignal;
  /** Sees every step in order, and never holds training up. */
  onStep?: (report: StepReport) => unknown;
  /** Is awaited. */
  onEpoch?: (report: EpochReport) => unknown;
  onProgress?: (progress: Progress) => unknown;
  /** `console.warn` by default. */
  onWarning?: (warning: WasmTrainError) => unknown;
}

/** Where a trained model goes: a path in Node, a file handle, a stream, or a function that takes the bytes. */
export type SaveTarget =
  | string
  | URL
  | { createWritable(): Promise<WritableStream> }
  | WritableStream<Uint8Array>
  | ((bytes: Uint8Array<ArrayBuffer>) => unknown);

/** What `fitStream` takes, given the options of `fit`. */
export type StreamOptions<FitOptions> = Omit<FitOptions, 'validation' | 'replicas'> & {
  /** How many of the pushes, from the first, are for training. Without it the stream is endless. */
  trainSamples?: number;
  /** How many pushes after those are for validation. */
  validSamples?: number;
  saveTo?: SaveTarget;
};

/** What `estimateMemory` takes, given the options of `fit`. */
export type EstimateOptions<FitOptions> = FitOptions & {
  /** How many samples there will be. By default one batch. */
  samples?: number;
};

export interface StreamStatus {
  /** The samples that were taken, those before a reload included. */
  pushed: number;
  /** How many of them have been trained or validated on. */
  used: number;
}

export interface FitResult {
  /** Updates since the start of the run, those before a reload included. */
  steps: number;
  /** The step of the restored checkpoint, or 0. */
  resumedFrom: number;
  history: EpochReport[];
  /** Present if the last save failed. The weights are then in memory alone. */
  checkpointError?: WasmTrainError;
}
