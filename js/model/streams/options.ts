// Checks the options of `fitStream`, and works out a run from them.

import { invalid, WasmTrainError } from '../../base/errors.js';
import { count, integerFrom, type Options, type Rules } from '../../base/options.js';
import { planRun, type DataFacts, type Plan, type Training } from '../fit-options.js';
import { replicas } from '../replicas/option.js';
import { saveTarget } from './save-target.js';

const STREAM_RULES = { trainSamples: count, validSamples: integerFrom(0), saveTo: saveTarget };

function noReplicas(value: unknown, name: string): undefined {
  if (!replicas(value, name)) return undefined;
  throw new WasmTrainError('UNSUPPORTED', 'fitStream cannot use replicas, which each need all the samples. Use fit.');
}

/** The rules of a `fit`, made into those of `fitStream`, whose validation samples are pushed too. */
export function streamRules<R extends Rules>(fitRules: R): typeof STREAM_RULES & Omit<R, 'validation'> {
  const rules = { ...STREAM_RULES, ...fitRules, replicas: noReplicas };
  delete rules.validation;
  return rules;
}

export type Streaming = Training & Options<typeof STREAM_RULES>;

export interface StreamFacts {
  trainSamples?: number;
  validSamples?: number;
  /** As in `StreamSettings`. */
  targets?: string;
}

/** Refuses the options that only a stream with an end can honour. */
export function checkEndless(options: Streaming): void {
  if (options.trainSamples !== undefined) return;
  const { validSamples, epochs = 1, earlyStopping, schedule, maxSteps } = options;
  const refuse = (what: string, remedy = 'trainSamples'): never => {
    throw invalid(`Without trainSamples a stream is endless, and has no epochs. So ${what} needs ${remedy}.`);
  };
  if (validSamples) refuse('validSamples');
  if (epochs > 1) refuse(`epochs: ${epochs}`);
  if (earlyStopping) refuse('earlyStopping');
  if (!schedule) return;

  const { type, warmupSteps, warmupRatio = type === 'warmup', stepSize } = schedule;
  const goesByLength = type === 'cosine' || type === 'linear' || (warmupSteps === undefined && warmupRatio);
  if (goesByLength && maxSteps === undefined) refuse(`this ${type} schedule`, 'trainSamples or maxSteps');
  if (['step', 'exponential', 'cosineRestarts'].includes(type) && !stepSize)
    refuse(`the ${type} schedule`, 'a stepSize');
}

export function planStream(options: Training, data: DataFacts, stream: StreamFacts): Plan {
  const { trainSamples = 0, validSamples = 0, targets } = stream;
  const { epochs = options.maxSteps === undefined ? 1 : 0 } = options;
  const plan = planRun(options, { ...data, count: trainSamples || Infinity, validation: validSamples > 0 });
  return { ...plan, settings: { ...plan.settings, stream: { trainSamples, validSamples, epochs, targets } } };
}
