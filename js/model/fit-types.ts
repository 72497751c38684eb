// The options and reports of training, which models and tasks share.

import type { WasmTrainError } from '../base/errors.js';
import type { OptimizerOptions, OptimizerType, ScheduleOptions, ScheduleType } from '../base/optimizer-options.js';
import type { Progress } from '../base/progress.js';
import type { EpochReport, StepReport } from '../protocol/reports.js';
import type { StoreOption } from './checkpoints/store-location.js';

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
