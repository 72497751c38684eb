import type { LossGraph } from '../graph/losses.js';
import type { StreamStatus } from '../protocol/reports.js';
import type { CheckpointSettings } from '../protocol/training.js';
import type { SampleSet } from './data/sample-set.js';
import type { DataFacts, Training } from './fit-options.js';
import type { Network } from './network.js';
import type { StreamFacts } from './streams/options.js';

/** What a model or task has made ready for a run. */
export interface Prepared extends Omit<DataFacts, 'count' | 'validation'> {
  /** From `Network.program`. Its outputs are each sample's loss and, if there is one, its accuracy. */
  graph: string;
  /** `LossGraph.definition`, in the same form. Without it a checkpoint knows the run by `graph`. */
  definition?: string;
  samples: SampleSet;
  /** A share of the samples, or a set of its own. */
  validation?: number | SampleSet;
  /** Stands for all the data, validation included, where that is known by its source bytes. */
  dataId?: string;
  /** The downloaded model that a task's run began with. */
  base?: CheckpointSettings['base'];
  /** Defaults that depend on the data, such as a task's number of epochs. The caller's options go before them. */
  defaults?: Training;
  /** The last part of a run that has taken a step, and has been neither aborted nor refused. */
  conclude?(isStopped: boolean): void | Promise<void>;
  /** Present if `samples` is empty, and they are still to be pushed. */
  stream?: StreamFacts & { onStatus(status: StreamStatus): void; hasNewSamples: Promise<boolean> };
}

export function prepareLoss(network: Network, loss: LossGraph) {
  const { graph, definition, hasAccuracy, perWeight, exampleColumns, classes } = loss;
  const programs = { graph: network.program(graph), definition: network.program(definition) };
  return { ...programs, hasAccuracy, perWeight, exampleColumns, classes };
}
