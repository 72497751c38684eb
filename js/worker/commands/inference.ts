import { wt_metrics, type Pointer } from '#core';
import { invalid } from '../../base/errors.js';
import { sameShape, volume, type TensorData } from '../../base/shape.js';
import type { InferenceRequest } from '../../protocol/commands.js';
import type { Metrics } from '../../protocol/reports.js';
import type { Call } from '../call.js';
import type { Program } from '../model/programs.js';
import { fitInference } from '../training/budget.js';

/** Runs every sample through the program, and gives the evaluator. */
export async function runAll(
  call: Call,
  program: Program,
  request: InferenceRequest,
  onBatch?: (evaluator: Pointer) => void,
): Promise<Pointer> {
  const { core, network } = call.engine;
  const { wasm, status } = core;
  const { batchSize, perWeight = false } = request;
  const samples = call.engine.samples(request.samples).pointer;
  const evaluator = call.scope.own(
    wasm.wt_evaluator_create(program.pointer, network.store, samples, batchSize, perWeight, call.executor, status),
    wasm.wt_evaluator_destroy,
  );
  while ((await call.pump((deadline) => wasm.wt_evaluator_advance(evaluator, deadline, status))) === 'step') {
    onBatch?.(evaluator);
  }
  return evaluator;
}

/** Gives each output of the graph, for all the samples. */
export function predict(call: Call, request: InferenceRequest): Promise<TensorData[]> {
  const { core, programs } = call.engine;
  const samples = call.engine.samples(request.samples);
  const results: TensorData[] = [];

  function collect(program: Program, output: number, evaluator: Pointer): void {
    const { batch, dims } = core.shape(core.wasm.wt_program_output_shape(program.pointer, output));
    const size = volume(dims);
    const shape = [samples.count, ...dims];
    results[output] ??= { data: new Float32Array(samples.count * size), shape };
    if (!sameShape(results[output].shape, shape)) throw invalid('Sequences must be of one length to be predicted.');
    const values = core.floats(core.wasm.wt_program_output(program.pointer, output), batch * size);
    core.ints(core.wasm.wt_evaluator_batch(evaluator), batch).forEach((sample, place) => {
      results[output].data.set(values.subarray(place * size, (place + 1) * size), sample * size);
    });
  }

  return call.inTurn(async () => {
    const program = await programs.kept(call, 'predict', { ...request, samples, training: false });
    fitInference(call.engine, program);
    await runAll(call, program, request, (evaluator) => {
      for (let output = 0; output < program.outputs; output++) collect(program, output, evaluator);
    });
    call.transfer.push(...results.map(({ data }) => data.buffer));
    return results;
  });
}

export function evaluate(call: Call, request: InferenceRequest): Promise<Metrics> {
  const { core, programs } = call.engine;
  const samples = call.engine.samples(request.samples);
  return call.inTurn(async () => {
    const program = await programs.forWork(call, { ...request, samples, training: false });
    fitInference(call.engine, program);
    const evaluator = await runAll(call, program, request);
    const { loss, accuracy } = core.read(wt_metrics, core.wasm.wt_evaluator_metrics(evaluator));
    return Number.isNaN(accuracy) ? { loss } : { loss, accuracy };
  });
}
