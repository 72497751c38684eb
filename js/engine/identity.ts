import type { RunIdentity } from '../checkpoint/resume.js';
import { checksum } from '../core/scope.js';
import type { Call } from './call.js';
import type { FitRequest } from './run.js';

/** Sums up all that makes two calls of `fit` the same run. Stored checkpoints depend on every detail of it. */
export async function identify(call: Call, request: FitRequest): Promise<RunIdentity> {
  const { core, network } = call.engine;
  const hash = (value: unknown): string => checksum(core, JSON.stringify(value ?? null));
  const digest = async (id?: number) => (id === undefined ? undefined : call.engine.samples(id).digest(call));

  const trainable: [string, number][] = [];
  const frozen: [string, string][] = [];
  for (const parameter of network.parameters) {
    if (parameter.rate > 0) trainable.push([parameter.name, parameter.rate]);
    else frozen.push([parameter.name, await parameter.hash(call)]);
  }
  const { dataId, settings, totalSteps } = request;
  return {
    fingerprint: {
      graph: checksum(core, request.graph),
      trainable: hash(trainable),
      frozen: hash(frozen),
      data: hash(dataId ?? (await digest(request.samples))),
      validation: hash([settings.heldOut, dataId ? undefined : await digest(request.validation)]),
      optimizer: hash(settings.optimizer),
      batchSize: hash(settings.batchSize),
      accumulate: hash(settings.accumulate),
      shuffle: hash(settings.shuffle),
      clipNorm: hash(settings.clipNorm),
      schedule: hash(settings.schedule),
      earlyStopping: hash(settings.earlyStopping),
      classWeight: hash(settings.classWeight),
    },
    seed: request.seed,
    totalSteps,
    canExtend: settings.schedule?.type !== 'cosine' && settings.schedule?.type !== 'linear',
  };
}
