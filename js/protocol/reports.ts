// What an engine tells its page.

import type { Pass } from '#core';
import type { Problem, WasmTrainError } from '../base/errors.js';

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

export interface Metrics {
  loss: number;
  /** Only where the loss is a cross-entropy. */
  accuracy?: number;
}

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

export interface RunResult extends Omit<FitResult, 'checkpointError'> {
  failedSave?: Problem;
}

export interface MemoryInfo {
  /** The whole WebAssembly memory. It never shrinks, so it is also the peak. */
  heapBytes: number;
  weightBytes: number;
  /** The most that activations and gradients have needed at once. */
  activationBytes: number;
}

export interface Timing {
  layer: string;
  op: string;
  /** `gradientSum` adds up the gradients of a tensor that several ops read. */
  pass: Pass | 'update';
  milliseconds: number;
  /** Two for each multiply-add of the direct algorithm. Ops without matrix products count none. */
  flops: number;
}

/** What the core worked out about a graph. Shapes leave out the batch. */
export interface NetworkInfo {
  weightShapes: Map<string, number[]>;
  outputShapes: number[][];
}

export interface ValueFacts {
  shape: number[];
  /** Of a weight, as it is stored. */
  bytes: number;
  /** The place of the node that does its work, or 0. */
  fusedInto: number;
}
