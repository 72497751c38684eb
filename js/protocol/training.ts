// What a page asks of a run, with every default filled in.

import type { OptimizerType, ScheduleType } from '#core';

export interface OptimizerSettings {
  type: OptimizerType;
  learningRate: number;
  weightDecay: number;
  momentum: number;
  nesterov: boolean;
  beta1: number;
  beta2: number;
  epsilon: number;
  epsilonHat: boolean;
  decay: number;
  initialAccumulatorValue: number;
}

export interface ScheduleSettings {
  type: ScheduleType;
  warmupSteps: number;
  finalRatio: number;
  gamma: number;
  stepSize: number;
  /** Each is a step and the share of the learning rate there. */
  points: number[][];
  patience: number;
}

export interface EarlyStoppingSettings {
  watched: 'loss' | 'accuracy';
  onValidation: boolean;
  patience: number;
  minDelta: number;
  restoreBest: boolean;
}

/** `wt_queue_options` explains the counts. */
export interface StreamSettings {
  trainSamples: number;
  validSamples: number;
  epochs: number;
  /** The losses and shapes of a model's targets, as JSON. A resumed run needs them before any sample comes. */
  targets?: string;
}

/** Every option that shapes a run, but for its length, with its default filled in. */
export interface TrainSettings {
  optimizer: OptimizerSettings;
  batchSize: number;
  accumulate: number;
  shuffle: boolean;
  clipNorm: number;
  heldOut: number;
  perWeight: boolean;
  schedule?: ScheduleSettings;
  earlyStopping?: EarlyStoppingSettings;
  /** Samples that agree in all of these are copies, which are held out together or not at all. */
  exampleColumns?: string[];
  /** The column of each sample's one class, if it has one, and how many classes there are. */
  classes?: { column: string; count: number };
  classWeight?: { column: string; weights: number[] };
  /** Whether to split and batch the samples as the release that began the run did. */
  resumesVersion1?: boolean;
  stream?: StreamSettings;
  /** How many share each batch. */
  replicas?: number;
  /** FedProx's factor on the distance from the weights that the run starts with. */
  proximalMu?: number;
  /** The most samples of a batch that run at once, even with no `memoryLimit`. */
  piece?: number;
}

export interface TrainRequest {
  /** A `GraphSpec` as JSON, whose outputs are each sample's loss and, if there is one, its accuracy. */
  graph: string;
  /** The ids of sets of samples. */
  samples: number;
  validation?: number;
  totalSteps: number;
  settings: TrainSettings;
}

export interface CheckpointSettings {
  name: string;
  everySteps?: number;
  everySeconds?: number;
  keep: number;
  resume: boolean;
  /** For the manifest. */
  base?: { source: string; revision: string };
  /** A custom store lives on the page. */
  store: { folder?: string; isCustom: boolean };
}

export interface ReplicaSettings {
  protocol: string;
  rank: number;
  size: number;
  timeoutSeconds: number;
  /** The registered server types, and the place of the one that accepts the protocol, or -1. */
  types: string[];
  accepting: number;
  /** By rank, among workers that the library started. Otherwise the transport is on the page. */
  ports?: MessagePort[];
}

export interface FitRequest extends TrainRequest {
  checkpoint?: CheckpointSettings;
  memoryLimit?: number;
  replica?: ReplicaSettings;
  /** Stands in for `graph` as what a checkpoint knows the layers and the loss by. */
  definition?: string;
  /** The seed, if the caller chose it. A checkpoint must then have the same. */
  seed?: number;
  /** Stands in for the hash of the samples, for data that is known by its source bytes. */
  dataId?: string;
  /** Whether `stop` came before the engine had the run. */
  isStopped: boolean;
  /** Whether the page listens for steps. Each message wakes it. */
  reportsSteps: boolean;
  /** Whether to wait for the page after each epoch. */
  awaitsEpochs: boolean;
}

export interface EstimateRequest {
  /** As in `TrainRequest`. */
  graph: string;
  settings: TrainSettings;
  limit: number;
  /** Of the samples, those for validation included. `bytes` is for their values, by default four for each. */
  count: number;
  length: number;
  bytes?: number;
  validates: boolean;
  hasCheckpoint: boolean;
  /** The weights that would train, if not those that do now. */
  trainable?: string[];
  /** A prediction whose memory is held through the run. */
  features?: { graph: string; batchSize: number };
  /** Whether to throw if it is over the limit. */
  mustFit?: boolean;
}

export interface ProfileRequest extends TrainRequest {
  training: boolean;
  steps: number;
}
