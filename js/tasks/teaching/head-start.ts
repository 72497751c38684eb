// Trains the head alone for a moment, before a run that tunes more.

import { ignore } from '../../base/async.js';
import { planRun } from '../../model/fit-options.js';
import type { Job } from '../../model/job.js';
import { prepareLoss } from '../../model/prepared.js';
import { featuresColumn, headDefaults } from '../features.js';
import type { Head } from '../head.js';
import { lossOf } from '../samples.js';
import { learnedOf, type TaskState } from '../state.js';
import type { Undo } from '../undo.js';
import type { Rehearsal } from './rehearsal.js';

export interface Practice {
  features: Float32Array[];
  targets: unknown[];
  rehearsal: Rehearsal;
  /** The factor on the head's usual rate. */
  rate: number;
}

/**
 * The few steps that suit a whole model are too few for a head that must do all the learning. These ones are cheap, and
 * are not counted as updates. If they fail, they leave no trace.
 */
export async function giveHeadStart(
  state: TaskState,
  { features, targets, rehearsal, rate }: Practice,
  job: Job,
): Promise<Undo> {
  const { engine, network } = state.session;
  const head = state.head as Head;
  const whole = state.description.objective(learnedOf(state));
  const objective = whole.ofToken ?? whole;
  const loss = lossOf(state, objective, true);
  const { length: count } = features;
  const own = objective.columns(targets, head.settings.labels, loss);
  const shared = rehearsal.among(count);
  const samples = await job.upload([featuresColumn(features), ...own, ...shared.columns(count)]);
  const model = head.ownGraph();
  const request = {
    ...planRun(headDefaults(objective, features), { ...prepareLoss(network, loss), count }),
    graph: network.program(shared.addTo(loss, model, model.inputs[0])),
    samples: samples.id,
    isStopped: false,
    reportsSteps: false,
    awaitsEpochs: false,
  };

  const { rates } = network;
  const updates = await engine.call('updates', []);
  const before = Object.entries(await engine.call('getWeights', [head.weights]));
  const undo = () => engine.call('setWeights', [new Map(before.map(([name, { data }]) => [name, data]))]);
  try {
    await network.setRates(new Map(head.weights.map((name) => [name, rate])));
    await job.call('fit', request);
    return undo;
  } catch (error) {
    await undo().catch(ignore);
    throw error;
  } finally {
    await engine.call('setUpdates', [updates]);
    await network.setRates(rates);
  }
}
