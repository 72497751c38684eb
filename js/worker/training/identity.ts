import type { RunIdentity } from '../../checkpoint/resume.js';
import type { GraphSpec } from '../../graph/spec.js';
import type { FitRequest } from '../../protocol/training.js';
import type { Call } from '../call.js';
import type { Core } from '../wasm/core.js';
import { checksum } from '../wasm/scope.js';
import { describeSettings, hashGraph } from './fingerprint.js';

/** Sums up all that makes two calls of `fit` the same run. Stored checkpoints depend on every detail of it. */
export async function identify(call: Call, request: FitRequest): Promise<RunIdentity> {
  const { core, network } = call.engine;
  const { graph, definition = graph, dataId, samples, validation, settings, seed, totalSteps } = request;
  const hash = (value: unknown): string => checksum(core, JSON.stringify(value));
  const digest = (id: number): Promise<string> => call.engine.samples(id).digest(call);

  // A stream's samples are in its checkpoint, so it need not be known by them.
  const digestAll = async (): Promise<string | undefined> => (settings.stream ? undefined : digest(samples));

  const trainable: unknown[] = [];
  const frozen: unknown[] = [];
  for (const parameter of network.parametersByName) {
    if (parameter.rate > 0) trainable.push([parameter.name, parameter.shape, parameter.rate]);
    else frozen.push([parameter.name, await parameter.hash(call)]);
  }
  return {
    fingerprint: {
      graph: hashGraph(JSON.parse(definition) as GraphSpec, hash),
      trainable: hash(trainable),
      frozen: frozen.length > 0 ? hash(frozen) : undefined,
      data: dataId === undefined ? await digestAll() : hash(dataId),
      validationData: dataId === undefined && validation !== undefined ? await digest(validation) : undefined,
      ...describeSettings(settings, hash),
    },
    seed,
    totalSteps,
    canExtend: settings.schedule?.type !== 'cosine' && settings.schedule?.type !== 'linear',
  };
}

/** One hash for the whole of a call, as a manifest's `fits` has it. */
export function hashFit(core: Core, { fingerprint, totalSteps }: RunIdentity): string {
  const aspects = Object.entries(fingerprint).filter(([, text]) => text !== undefined);
  return checksum(core, JSON.stringify([aspects.sort(), totalSteps]));
}
