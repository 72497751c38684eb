// Plans a run without taking its memory.

import type { MemoryInfo } from '../../protocol/reports.js';
import type { EstimateRequest } from '../../protocol/training.js';
import type { Call } from '../call.js';
import type { Engine } from '../engine.js';
import { Parameter } from '../model/parameter.js';
import { Budget, headroomFor, samplesBytes } from '../training/budget.js';
import { scoped, type Scope } from '../wasm/scope.js';

/** Weights without values, since thawing a real one of a narrow type would widen it for good. */
function standIns({ core, network }: Engine, scope: Scope, trainable: Set<string>): Parameter[] {
  return network.parameters.map(({ name, shape, dtype, follows }) => {
    const parameter = new Parameter(core, { kind: 'weight', name, shape, dtype, follows });
    scope.defer(() => parameter.destroy());
    parameter.setRate(Number(trainable.has(follows ?? name)));
    return parameter;
  });
}

function estimate(engine: Engine, scope: Scope, request: EstimateRequest): MemoryInfo {
  const { core, network, programs } = engine;
  const { graph, settings, limit, count, length, trainable, features } = request;
  if (limit < Infinity) programs.clear();
  const { peakBytes, liveBytes } = programs;
  const weights = trainable ? standIns(engine, scope, new Set(trainable)) : network.parameters;
  const weightBytes = weights.reduce((sum, { byteLength }) => sum + byteLength, 0);
  const parameters = new Map(weights.map((weight) => [weight.name, weight]));
  const batchSize = Math.min(settings.batchSize, count);
  const share = Math.ceil(batchSize / (settings.replicas ?? 1));
  const plan = (training: boolean) =>
    programs.plan(scope, { graph, training, batchSize: training ? share : batchSize, length, parameters });

  // Under a limit, a prediction takes what is free and gives it back.
  const extractor = features && limit === Infinity && programs.plan(scope, { ...features, training: false, length });
  const held = extractor ? Math.max(0, core.wasm.wt_program_bytes(extractor.pointer) - liveBytes) : 0;
  const budget = new Budget(core, {
    ...request,
    program: plan(true),
    validator: request.validates ? plan(false) : undefined,
    trained: weights.filter(({ rate }) => rate > 0),
    sampleCount: count,
    before: [weightBytes - network.bytes, held, samplesBytes(core, request)],
    headroom: limit < Infinity ? headroomFor(engine, graph, length) : 0,
  });
  if (request.mustFit) budget.check(engine);
  return {
    heapBytes: Math.max(core.memory.buffer.byteLength, budget.fitting.need),
    weightBytes,
    activationBytes: Math.max(peakBytes, liveBytes + held + budget.fitting.arena),
  };
}

export function estimateMemory(call: Call, request: EstimateRequest): Promise<MemoryInfo> {
  const { core } = call.engine;
  return call.inTurn(() => core.unlimited(() => scoped(core, (scope) => estimate(call.engine, scope, request))));
}
